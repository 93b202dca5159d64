//! The mistakes that show only once a derivative is built, each as a name.
//!
//! Only a constant can fail that late. One that panics reads as a crash of the macro, and no other failure has
//! words of our choosing in its first line, but for reading a static that is declared and not defined. rustc
//! then names that static, and the function that reads it, whose name is the advice.

// SAFETY: none is defined, so a program that read one as it runs would not link. Only constants read them.
#[expect(unsafe_code, reason = "see above")]
unsafe extern "Rust" {
    pub safe static a_differentiated_value_is_stored_in_a_skip_field_or_a_type_without_the_derive: u8;
    pub safe static a_derivative_clones_a_type_whose_clone_may_be_no_copy: u8;
    pub safe static a_derivative_would_run_a_destructor_after_the_end_of_its_block: u8;
    pub safe static a_derivative_copies_a_type_with_a_destructor_or_a_part_that_is_not_clone: u8;
    pub safe static a_function_without_a_derivative_could_store_a_differentiated_value_in_a_cell: u8;
    pub safe static a_derivative_reaches_an_impl_without_autodiff: u8;
    pub safe static a_derivative_reaches_a_method_that_a_macro_may_have_written: u8;
    pub safe static an_operator_lacks_the_derivative_that_generic_code_needs: u8;
    pub safe static generic_code_has_no_derivative_for_this_operator: u8;
    pub safe static generic_code_has_no_derivative_for_this_conversion: u8;
}

/// Takes one of those, and so has it read.
pub const fn stop(_fault: u8) {}
