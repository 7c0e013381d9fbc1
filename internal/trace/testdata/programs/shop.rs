// Panics in total.
fn total(note: &str) {
    panic!("no cart for {note}"); // total
}
fn main() {
    total("hunter2"); // main
}
