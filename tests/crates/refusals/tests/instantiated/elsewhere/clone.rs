impl<T: Copy + Default> Clone for super::Particle<T> {
    fn clone(&self) -> Self {
        Self { position: self.position, force: T::default() }
    }
}
