//! `cargo run --release -p exactnet-check --example recheck FILE` needs nothing else of exactnet.

use exactnet_check::Claim;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give the path of a saved network")?;
    let claim = Claim::read(&std::fs::read(path)?)?;
    claim.check(|| true).map_err(|failure| failure.to_string())?;
    println!("proved at {} inputs", claim.points());
    Ok(())
}
