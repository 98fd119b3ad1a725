//! Generates the emulator of unusual.lane, as a user's build script would.

fn main() -> Result<(), lanespec::build::Error> {
    lanespec::build::emulator(["unusual.lane"])
}
