//! A module that the attribute cannot see into.
