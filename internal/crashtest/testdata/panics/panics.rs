// Panics with a fixed message, or with one that is formatted, or overflows its stack.
fn descend(depth: u64) -> u64 {
    if depth == u64::MAX { 0 } else { descend(depth + 1) + 1 }
}

fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "fixed" => panic!("the till is empty"),
        "altstack" => println!("{}", descend(0)),
        other => panic!("no scenario is {} today", other),
    }
}
