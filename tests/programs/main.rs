//! Small numeric programs in many styles, each checked in both modes against finite differences.

// Indexed loops and other unidiomatic spellings are deliberate: each is lowered differently.
#![allow(
    clippy::needless_range_loop,
    clippy::mut_range_bound,
    clippy::needless_late_init,
    clippy::misrefactored_assign_op
)]

mod aliased_updates;
mod argsort_ranks;
mod autocorrelation;
mod builder;
mod chosen_borrow;
mod closure_into_buffer;
mod const_matrix;
mod convolution;
mod cyclic_iterators;
mod dense_products;
mod error_payloads;
mod gauss_seidel;
mod generated_series;
mod generic_struct;
mod grid_index;
mod lagged_values;
mod let_chains;
mod logging_helper;
mod long_piecewise;
mod long_stencil;
mod mem_moves;
mod methods_with_std_names;
mod module_argument_copies;
mod module_constants;
mod moved_closure_state;
mod mutated_constants;
mod nested_closures;
mod nested_totals;
mod overwritten_in_long_loops;
mod particle_module;
mod peekable_merge;
mod phase_changes;
mod ragged_rows;
mod random_draws;
mod reversed_adaptors;
mod running_totals;
mod scaled_tree;
mod scratch_after_sum;
mod scratch_in_sum;
mod scratch_read_ahead;
mod scratch_with_gaps;
mod short_circuit_consumers;
mod single_precision;
mod single_precision_stencil;
mod slice_shuffles;
mod slices_of_slices;
mod stack_machine;
mod staged_iterator;
mod stateful_callback;
mod sum_with_exits;
mod ties_by_key;
mod trait_defaults;
mod vec_splicing;
mod workspace_struct;

/// One test for each program. `assert_gradient!` also compares the values bit for bit.
macro_rules! check {
    ($($program:ident,)*) => {$(
        #[test]
        fn $program() {
            for &x in $program::POINTS {
                pullback::assert_gradient!($program::f(x));
            }
        }
    )*};
}

check! {
    aliased_updates,
    argsort_ranks,
    autocorrelation,
    builder,
    chosen_borrow,
    closure_into_buffer,
    const_matrix,
    convolution,
    cyclic_iterators,
    dense_products,
    error_payloads,
    gauss_seidel,
    generated_series,
    generic_struct,
    grid_index,
    lagged_values,
    let_chains,
    logging_helper,
    long_piecewise,
    long_stencil,
    mem_moves,
    methods_with_std_names,
    module_argument_copies,
    module_constants,
    moved_closure_state,
    mutated_constants,
    nested_closures,
    nested_totals,
    overwritten_in_long_loops,
    particle_module,
    peekable_merge,
    phase_changes,
    ragged_rows,
    random_draws,
    reversed_adaptors,
    running_totals,
    scaled_tree,
    scratch_after_sum,
    scratch_in_sum,
    scratch_read_ahead,
    scratch_with_gaps,
    short_circuit_consumers,
    single_precision,
    single_precision_stencil,
    slice_shuffles,
    slices_of_slices,
    stack_machine,
    staged_iterator,
    stateful_callback,
    sum_with_exits,
    ties_by_key,
    trait_defaults,
    vec_splicing,
    workspace_struct,
}
