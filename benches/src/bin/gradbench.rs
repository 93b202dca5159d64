//! pullback as a GradBench tool, speaking its protocol on standard input and output.

use std::io;

fn main() -> io::Result<()> {
    pullback_benches::protocol::serve(io::stdin().lock(), io::stdout().lock())
}
