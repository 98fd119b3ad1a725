//! Generates the emulator of some specs, as a user's build script would.

fn main() -> Result<(), lanespec::build::Error> {
    lanespec::build::emulator(["unusual.lane", "../compat/programs/ops.lane"])
}
