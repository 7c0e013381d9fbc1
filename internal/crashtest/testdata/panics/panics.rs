// Panics with a fixed message, or with one that is formatted.
fn main() {
    match std::env::args().nth(1).unwrap().as_str() {
        "fixed" => panic!("the till is empty"),
        other => panic!("no scenario is {} today", other),
    }
}
