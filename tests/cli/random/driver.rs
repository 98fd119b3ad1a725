//! The program that is built with a random emulator. A line is a chip, an op and its arguments. Its
//! answer has, for each path, the bytes of the result and then of each buffer.

use lanespec_emulator::{Arg, Path, find};

fn numbers<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> Vec<T> {
    text.split(',').filter(|own| !own.is_empty()).map(|own| own.parse().unwrap()).collect()
}

fn call(words: &[&str], path: Path) -> Option<Vec<Vec<u8>>> {
    let op = find(words[0], words[1]).unwrap();
    let parts = words[2..].iter().map(|word| word.split(':').collect::<Vec<_>>());
    let mut values: Vec<(&str, Vec<u8>, Vec<i64>, Vec<usize>)> =
        parts.map(|own| (own[0], numbers(own[1]), numbers(own[2]), numbers(own[3]))).collect();
    let args = values.iter_mut().map(|(kind, bytes, code, offsets)| match *kind {
        "register" => Arg::Register(bytes),
        "immediate" => Arg::Immediate(code[0]),
        _ if offsets.is_empty() => Arg::MemoryMut(bytes),
        _ => Arg::LaneMemory(bytes, offsets),
    });
    let mut out = vec![0xaa; op.result.map_or(0, |result| result.bytes())];
    path.run(|| op.call(&mut args.collect::<Vec<_>>(), &mut out)).unwrap().ok()?;
    let buffers = values.into_iter().filter(|own| own.0 == "memory").map(|own| own.1);
    Some([out].into_iter().chain(buffers).collect())
}

fn main() {
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let words: Vec<&str> = line.split(' ').collect();
        for path in Path::available() {
            let outcome = std::panic::catch_unwind(|| call(&words, path));
            print!("{:?};", outcome.map_err(drop));
        }
        println!();
    }
}
