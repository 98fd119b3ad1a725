//! Keeps the headers, and the support library of each chip, in a cache.
//!
//! Promise: an entry is named by a hash of its sources and appears whole, so runs that overlap or
//! are killed never leave a stale or partial one.

use super::Error;
use crate::emit;
use include_dir::{Dir, DirEntry, include_dir};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

static HEADERS: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/include");
static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/src");
const MANIFEST: &str = include_str!("../../host/manifest.toml");

/// Contents by relative path.
type Files = BTreeMap<PathBuf, Vec<u8>>;

pub struct Cache(PathBuf);

impl Cache {
    pub fn open(folder: &Path) -> Result<Self, Error> {
        fs::create_dir_all(folder)
            .and_then(|()| folder.canonicalize())
            .map(Cache)
            .map_err(Error::writing(folder))
    }

    pub fn headers(&self) -> Result<PathBuf, Error> {
        let files = embedded(&HEADERS, Path::new(""));
        self.entry(format!("include-{}", fingerprint(&files)), |draft| {
            write(draft, &files).map_err(Error::writing(draft))
        })
    }

    /// `emulator` is the crate with the ops of `target`.
    pub fn library(
        &self,
        target: &str,
        emulator: emit::Files,
        verbose: bool,
    ) -> Result<PathBuf, Error> {
        let mut files = embedded(&SOURCES, Path::new("src"));
        files.insert("Cargo.toml".into(), MANIFEST.into());
        files.extend(
            emulator
                .into_iter()
                .map(|(path, text)| (Path::new("emulator").join(path), text.into_bytes())),
        );
        self.entry(format!("{target}-{}.a", fingerprint(&files)), |draft| {
            eprintln!(
                "lanespec: building the support library for {target}, once, in {}",
                self.0.display()
            );
            // All chips are built in one place, where cargo keeps what they share.
            let package = self.0.join("build");
            write(&package, &files).map_err(Error::writing(&package))?;
            build(&package, verbose)?;
            fs::copy(package.join("target/release/liblanespec_host.a"), draft)
                .map(drop)
                .map_err(Error::writing(draft))
        })
    }

    fn entry(
        &self,
        name: String,
        make: impl FnOnce(&Path) -> Result<(), Error>,
    ) -> Result<PathBuf, Error> {
        let path = self.0.join(&name);
        if !path.exists() {
            let lock =
                File::create(self.0.join("lock")).and_then(|file| file.lock().map(|()| file));
            let _lock = lock.map_err(Error::writing(&self.0))?;
            if !path.exists() {
                let draft = self.0.join(name + ".draft");
                make(&draft)?;
                fs::rename(draft, &path).map_err(Error::writing(&path))?;
            }
        }
        Ok(path)
    }
}

fn build(package: &Path, verbose: bool) -> Result<(), Error> {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--release", "--quiet", "--target-dir", "target"]);
    cargo.current_dir(package).env_remove("CARGO_BUILD_TARGET");
    if verbose {
        eprintln!("{cargo:?}");
    }
    let cause = match cargo.status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => format!("cargo failed ({status})"),
        Err(error) => format!("cannot run cargo ({error})"),
    };
    Err(Error::Failed(format!(
        "{cause}; to build the support library, install Rust {} or later, and let it fetch crates",
        env!("CARGO_PKG_RUST_VERSION")
    )))
}

fn embedded(folder: &Dir, under: &Path) -> Files {
    let files = folder.entries().iter().flat_map(|entry| match entry {
        DirEntry::Dir(inner) => embedded(inner, under),
        DirEntry::File(file) => Files::from([(under.join(file.path()), file.contents().to_vec())]),
    });
    files.collect()
}

pub fn fingerprint(contents: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Leaves alone what has not changed, so that cargo does too.
fn write(folder: &Path, files: &Files) -> io::Result<()> {
    for (path, contents) in files {
        let path = folder.join(path);
        if fs::read(&path).ok().as_ref() != Some(contents) {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            fs::write(path, contents)?;
        }
    }
    Ok(())
}
