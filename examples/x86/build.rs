//! Generates the emulator of the ops in `spec/`.

fn main() -> Result<(), lanespec::build::Error> {
    lanespec::build::emulator(["spec"])
}
