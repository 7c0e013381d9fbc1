mod shop {
    pub struct Cart<T>(pub Vec<T>);
    impl<T: std::fmt::Debug> Cart<T> {
        pub fn show(&self) {
            self.0.iter().for_each(|item| println!("{:?}", item));
        }
    }
}

#[no_mangle]
#[inline(never)]
pub fn marker() {
    println!("marker");
}

fn main() {
    marker();
    shop::Cart(std::env::args().collect()).show();
}
