//! `lanespec layout`

use crate::op::{Immediates, OpOnChip};
use crate::{Outcome, Spec};
use lanespec::picture;
use lanespec::places::{Placement, Spot};
use std::io::{BufWriter, Write};
use std::path::PathBuf;

/// Show the lane, register and bits in which each element of a matrix lies
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    op: OpOnChip,
    /// A, B, C, D, IDX, SCALE_A or SCALE_B; a load or a store needs none
    #[arg(long, value_name = "X")]
    operand: Option<String>,
    #[command(flatten)]
    immediates: Immediates,
    /// Show only this element
    #[arg(long, value_name = "[BLOCK,]ROW,COL", value_delimiter = ',')]
    element: Vec<usize>,
    /// Show only what this lane holds
    #[arg(long, value_name = "N")]
    lane: Option<usize>,
    /// Print one row for each place, for scripts
    #[arg(long)]
    tsv: bool,
    /// Draw a picture, into FILE or else to standard output
    #[arg(long, value_name = "FILE", conflicts_with_all = ["tsv", "element", "lane"])]
    svg: Option<Option<PathBuf>>,
}

impl Args {
    pub fn run(self, spec: &Spec) -> Outcome {
        let picked = self.op.pick(spec)?;
        let setting = picked.setting(&self.immediates)?;
        let placement = Placement::named(&picked.instance, &setting, self.operand.as_deref());
        let placement = placement.map_err(|cause| picked.refusal(cause))?;
        let spots =
            self.spots(&placement, picked.instance.lanes).map_err(|cause| picked.refusal(cause))?;
        picked.warn_if_layout_is_assumed();
        if let Some(path) = &self.svg {
            return crate::stream::print_or_save(path.as_deref(), &picture::svg(&placement));
        }
        let mut out = BufWriter::new(anstream::stdout().lock());
        if self.tsv {
            writeln!(out, "block\trow\tcol\tlane\tregister\tbit")?;
            for Spot { block, row, col, lane, register, bit } in spots {
                writeln!(out, "{block}\t{row}\t{col}\t{lane}\t{register}\t{bit}")?;
            }
        } else if self.element.is_empty() && self.lane.is_none() {
            writeln!(out, "{}", picture::grid(&placement))?;
        } else if spots.is_empty() {
            writeln!(out, "that lane holds none of it")?;
        } else {
            for spot in &spots {
                writeln!(out, "{}", picture::sentence(&placement, spot))?;
            }
        }
        Ok(out.flush()?)
    }

    /// The places that `--element` and `--lane` ask for.
    fn spots(&self, placement: &Placement, lanes: usize) -> Result<Vec<Spot>, String> {
        let is_asked = |spot: &Spot| match self.element[..] {
            [] => true,
            [row, col] => [spot.row, spot.col] == [row, col],
            ref all => [spot.block, spot.row, spot.col] == all,
        };
        let mut spots: Vec<Spot> = placement.spots().filter(is_asked).collect();
        if spots.is_empty() {
            let Placement { name, shape, .. } = placement;
            return Err(format!("{name} is {shape}, and has no element {:?}", self.element));
        }
        if let Some(lane) = self.lane {
            if lane >= lanes {
                return Err(format!("the wave has lanes 0 to {}, not {lane}", lanes - 1));
            }
            spots.retain(|spot| spot.lane == lane);
            spots.sort_by_key(|spot| (spot.register, spot.bit));
        }
        Ok(spots)
    }
}
