//! Benchmark inputs from SplitMix64, which any language can reproduce in a few lines.

use std::f64::consts::TAU;

/// The generator. Every input starts from its default state.
pub struct SplitMix64(u64);

impl Default for SplitMix64 {
    fn default() -> Self {
        Self(31337)
    }
}

impl SplitMix64 {
    /// Draws `count` numbers uniformly from `[0, 1)`.
    pub fn uniforms(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.uniform()).collect()
    }

    /// Draws `count` standard normal numbers.
    pub fn normals(&mut self, count: usize) -> Vec<f64> {
        (0..count).map(|_| self.normal()).collect()
    }

    /// Draws an integer uniformly from `0..bound`.
    pub fn index(&mut self, bound: usize) -> usize {
        (bound as f64 * self.uniform()) as usize
    }

    /// Draws one number uniformly from `[0, 1)`.
    pub fn uniform(&mut self) -> f64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mut z = self.0;
        z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^= z >> 31;
        (z >> 11) as f64 / (1_u64 << 53) as f64
    }

    fn normal(&mut self) -> f64 {
        let radius = (-2.0 * (1.0 - self.uniform()).ln()).sqrt();
        radius * (TAU * self.uniform()).cos()
    }
}
