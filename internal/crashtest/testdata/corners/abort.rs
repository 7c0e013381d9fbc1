//! Leaves the remains of a call of memcmp where abort's frame will lie.
fn main() {
    let mode = std::env::args().nth(1).unwrap();
    if mode != "other" && !(mode == "again") {
        std::process::abort()
    }
}
