// Holds one of each kind of value, and crashes.
#![allow(dead_code)]
use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;

struct Point { x: i32, y: i32 }
struct Pair(u8, f64);
struct Unit;
enum Colour { Red, Green }
enum Shape { Dot, Circle(u32), Rect { w: u16, h: u16 } }

static mut SINK: *const u8 = std::ptr::null();

// keep makes the optimiser leave its arguments in memory.
macro_rules! keep {
    ($($v:ident),*) => { $(unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), &$v as *const _ as *const u8) };)* };
}

#[inline(never)]
fn crash(name: &str, numbers: &[i32], point: &Point, maybe: Option<u32>, owned: String, list: Vec<i32>, pair: Pair) {
    keep!(name, numbers, point, maybe, owned, list, pair);
    unsafe { std::ptr::write_volatile(8 as *mut u8, 1) };
    keep!(name, numbers, point, maybe, owned, list, pair);
}

fn main() {
    let point = Point { x: 1, y: -2 };
    let pair = Pair(3, 4.5);
    let unit = Unit;
    let nothing = ();
    let tuple = (1u8, true, 'x', "t");
    let colour = Colour::Green;
    let dot = Shape::Dot;
    let circle = Shape::Circle(7);
    let rect = Shape::Rect { w: 2, h: 3 };
    let some = Some(5i8);
    let none: Option<String> = None;
    let some_text = Some(String::from("yes"));
    let result: Result<u8, i64> = Err(-1);
    let array = [1, 2, 3];
    let bytes = [104u8, 105];
    let zeros = [0i32; 20];
    let text = "h\u{e9}llo \"you\"\n";
    let slice = &array[1..];
    let string = String::from("owned");
    let no_string = String::new();
    let vector = vec![1, 2, 3];
    let no_vector: Vec<u8> = Vec::new();
    let points = vec![Point { x: 3, y: 4 }];
    let boxed = Box::new(Point { x: 5, y: 6 });
    let boxed_text: Box<str> = "box".into();
    let boxed_slice: Box<[i32]> = vec![8, 9].into();
    let reference = &point;
    let counted = Rc::new(6);
    let twice_counted = Rc::new(Rc::new(7));
    let graph = Rc::new(vec![Rc::new((0..150).collect::<Vec<u8>>()); 20]);
    let mut ring = VecDeque::from(vec![2, 3]);
    ring.push_front(1);
    let map = HashMap::from([(String::from("k"), 1)]);
    let no_map: HashMap<u8, u8> = HashMap::new();
    let big_map: HashMap<u16, u64> = (0..40).map(|i| (i, 2 * i as u64)).collect();
    let set = HashSet::from([4]);
    keep!(point, pair, unit, nothing, tuple, colour, dot, circle, rect, some, none, some_text, result, array, bytes, zeros, text, slice);
    keep!(string, no_string, vector, no_vector, points, boxed, boxed_text, boxed_slice, reference, counted, twice_counted, graph, ring, map, no_map, big_map, set);
    crash(text, slice, &point, Some(1), string.clone(), vector.clone(), Pair(1, 2.0));
    keep!(point);
}
