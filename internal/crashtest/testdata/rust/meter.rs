//! A meter reader that dies in the way that its argument names.
use std::{env, ptr, sync::mpsc, thread, time::Duration};

/// Hides a value from the optimiser. Debian 12's compiler lacks the standard one.
fn black_box<T: Copy>(value: T) -> T {
    unsafe { ptr::read_volatile(&value) }
}

trait Sensor {
    fn read(&self) -> u32;
}

struct Register<T>(*const T);

impl<T: Copy + Into<u32>> Sensor for Register<T> {
    fn read(&self) -> u32 {
        unsafe { ptr::read_volatile(self.0) }.into()
    }
}

mod billing {
    #[inline(never)]
    pub fn usage(sensors: &[Box<dyn super::Sensor>]) -> u32 {
        sensors.iter().map(|sensor| sensor.read()).sum()
    }

    #[inline(never)]
    pub fn rate(bands: &[u32], band: usize) -> u32 {
        bands[band] * 2
    }
}

fn read_unmapped() -> u32 {
    let sensors: Vec<Box<dyn Sensor>> = vec![Box::new(Register(black_box(16 as *const u16)))];
    billing::usage(black_box(&sensors[..]))
}

fn read_among_threads() -> u32 {
    let (_sender, receiver) = mpsc::channel::<u32>();
    let listener = thread::spawn(move || receiver.recv().unwrap_or(0));
    thread::spawn(|| {
        thread::sleep(Duration::from_millis(100));
        read_unmapped()
    });
    listener.join().unwrap_or(0)
}

fn main() {
    let reading = match env::args().nth(1).as_deref() {
        Some("segfault") => read_unmapped(),
        Some("panic") => billing::rate(&[3, 5], black_box(7)),
        Some("threads") => read_among_threads(),
        _ => 0,
    };
    println!("{reading}");
}
