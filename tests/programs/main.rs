//! Small numeric programs in many styles, each checked in both modes against finite differences.

// Indexed loops and other unidiomatic spellings are deliberate: each is lowered differently.
#![allow(
    clippy::needless_range_loop,
    clippy::mut_range_bound,
    clippy::needless_late_init,
    clippy::misrefactored_assign_op,
    clippy::assign_op_pattern,
    clippy::type_complexity
)]

mod adaptive_quadrature;
mod adaptors_run_closures_lazily;
mod aliased_updates;
mod argsort_ranks;
mod array_lengths_by_turbofish;
mod arrays_iterate_over_a_copy;
mod associated_types;
mod autocorrelation;
mod blanket_impl;
mod borrows_are_listed;
mod borrows_chosen_by_calls;
mod borrows_outlive_their_holders;
mod buffers_are_chosen_and_swapped;
mod buffers_fill_from_closures;
mod builder;
mod capitals_may_be_variables;
mod chosen_borrow;
mod clones_are_read_or_passed;
mod closure_into_buffer;
mod closures_compose;
mod closures_in_fields;
mod closures_run_once;
mod closures_write_to_arguments;
mod conditional_code;
mod const_matrix;
mod constant_iterator_map;
mod constant_lists_stay_borrowed;
mod constants_in_their_scopes;
mod constants_need_nothing;
mod constructor_as_function;
mod containers_convert_and_share;
mod conversion_by_into;
mod conversions_anywhere;
mod convolution;
mod copied_closures_keep_own_state;
mod cursors_advance_from_both_ends;
mod cyclic_iterators;
mod declared_types_hold;
mod default_structs_accumulate;
mod dense_products;
mod destructors_run_at_scope_end;
mod error_chain;
mod error_payloads;
mod errors_may_be_text;
mod fallible_constructor;
mod filtered_chains_reverse;
mod filters_take_numbers_or_samples;
mod float_is_zero;
mod gauss_seidel;
mod generated_series;
mod generators_pass_to_helpers;
mod generic_floats_sum_and_convert;
mod generic_matrix;
mod generic_struct;
mod generic_vec2;
mod grid_index;
mod heaps_and_maps_are_reshaped;
mod heaps_find_paths;
mod helpers_behind_private_modules;
mod helpers_in_other_modules;
mod helpers_need_nothing;
mod helpers_that_keep_nothing;
mod helpers_with_private_items;
mod impls_from_macros;
mod index_axis;
mod index_bodies;
mod index_delegates;
mod inlined_helpers_keep_their_constants;
mod iterators_are_boxed;
mod iterators_are_chosen;
mod iterators_cross_calls;
mod lagged_values;
mod let_chains;
mod libm_functions;
mod logging_helper;
mod logs_are_optional;
mod long_piecewise;
mod long_stencil;
mod macros_make_and_fill_functions;
mod maps_by_name;
mod maps_keep_order;
mod maps_take_entries;
mod matrix_lends_rows;
mod mem_moves;
mod methods_by_path;
mod methods_named_like_vecs;
mod methods_resolve_as_calls_do;
mod methods_with_std_names;
mod module_argument_copies;
mod module_constants;
mod moved_closure_state;
mod moves_without_clone;
mod mutated_constants;
mod nested_closures;
mod nested_totals;
mod newton_system;
mod newtypes_dereference;
mod objects_are_cloned_and_moved;
mod objects_consume_themselves;
mod objects_have_associated_types;
mod objects_in_layers;
mod objects_keep_state;
mod objects_share_and_nest;
mod objects_with_supertraits;
mod only_calls_are_judged;
mod operator_bounds;
mod operators_across_modules;
mod optional_dimension;
mod optional_weights;
mod options_carry_derivatives;
mod options_change_in_place;
mod options_from_constants;
mod overwritten_in_long_loops;
mod own_float_traits;
mod own_functions_outrank_std;
mod own_iterators;
mod own_macros;
mod own_sums;
mod owned_generator;
mod particle_module;
mod particles_are_lent;
mod patterns_bind_as_written;
mod peekable_merge;
mod phase_changes;
mod plain_impls_of_traits;
mod polynomial_operators;
mod quantities_convert_by_bounds;
mod ragged_rows;
mod random_draws;
mod ray_tracer;
mod receivers_are_read_before_arguments;
mod result_alias;
mod result_and_then;
mod result_map;
mod results_without_floats;
mod returned_unique_borrows;
mod reversed_adaptors;
mod running_totals;
mod scaled_tree;
mod scratch_after_sum;
mod scratch_in_sum;
mod scratch_read_ahead;
mod scratch_with_gaps;
mod search_tree;
mod setters_give_self_back;
mod short_circuit_consumers;
mod single_precision;
mod single_precision_stencil;
mod slice_shuffles;
mod slices_lend_by_traits;
mod slices_of_slices;
mod stack_machine;
mod staged_iterator;
mod stateful_callback;
mod stateful_filters;
mod stored_ranges_advance;
mod structs_hold_unique_borrows;
mod sum_with_exits;
mod sums_by_bounds;
mod sums_scale_by_a_final_counter;
mod ties_by_key;
mod trait_defaults;
mod trait_impls_apart;
mod traits_of_slices;
mod trees_are_walked_by_a_stack;
mod tuple_reused;
mod turbofish_reaches_helpers;
mod types_from_dead_branches;
mod types_from_their_uses;
mod unstable_sorts_keep_their_order;
mod vec_splicing;
mod workspace_struct;
mod zip_pulls_as_std_does;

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
    adaptive_quadrature,
    adaptors_run_closures_lazily,
    aliased_updates,
    argsort_ranks,
    array_lengths_by_turbofish,
    arrays_iterate_over_a_copy,
    associated_types,
    autocorrelation,
    blanket_impl,
    borrows_are_listed,
    borrows_chosen_by_calls,
    borrows_outlive_their_holders,
    buffers_are_chosen_and_swapped,
    buffers_fill_from_closures,
    builder,
    capitals_may_be_variables,
    chosen_borrow,
    clones_are_read_or_passed,
    closure_into_buffer,
    closures_compose,
    closures_in_fields,
    closures_run_once,
    closures_write_to_arguments,
    conditional_code,
    const_matrix,
    constant_iterator_map,
    constant_lists_stay_borrowed,
    constants_in_their_scopes,
    constants_need_nothing,
    constructor_as_function,
    containers_convert_and_share,
    conversion_by_into,
    conversions_anywhere,
    convolution,
    copied_closures_keep_own_state,
    cursors_advance_from_both_ends,
    cyclic_iterators,
    declared_types_hold,
    default_structs_accumulate,
    dense_products,
    destructors_run_at_scope_end,
    error_chain,
    error_payloads,
    errors_may_be_text,
    fallible_constructor,
    filtered_chains_reverse,
    filters_take_numbers_or_samples,
    float_is_zero,
    gauss_seidel,
    generated_series,
    generators_pass_to_helpers,
    generic_floats_sum_and_convert,
    generic_matrix,
    generic_struct,
    generic_vec2,
    grid_index,
    heaps_and_maps_are_reshaped,
    heaps_find_paths,
    helpers_behind_private_modules,
    helpers_in_other_modules,
    helpers_need_nothing,
    helpers_that_keep_nothing,
    helpers_with_private_items,
    impls_from_macros,
    index_axis,
    index_bodies,
    index_delegates,
    inlined_helpers_keep_their_constants,
    iterators_are_boxed,
    iterators_are_chosen,
    iterators_cross_calls,
    lagged_values,
    let_chains,
    libm_functions,
    logging_helper,
    logs_are_optional,
    long_piecewise,
    long_stencil,
    macros_make_and_fill_functions,
    maps_by_name,
    maps_keep_order,
    maps_take_entries,
    matrix_lends_rows,
    mem_moves,
    methods_by_path,
    methods_named_like_vecs,
    methods_resolve_as_calls_do,
    methods_with_std_names,
    module_argument_copies,
    module_constants,
    moved_closure_state,
    moves_without_clone,
    mutated_constants,
    nested_closures,
    nested_totals,
    newton_system,
    newtypes_dereference,
    objects_are_cloned_and_moved,
    objects_consume_themselves,
    objects_have_associated_types,
    objects_in_layers,
    objects_keep_state,
    objects_share_and_nest,
    objects_with_supertraits,
    only_calls_are_judged,
    operator_bounds,
    operators_across_modules,
    optional_dimension,
    optional_weights,
    options_carry_derivatives,
    options_change_in_place,
    options_from_constants,
    overwritten_in_long_loops,
    own_float_traits,
    own_functions_outrank_std,
    own_iterators,
    own_macros,
    own_sums,
    owned_generator,
    particle_module,
    particles_are_lent,
    patterns_bind_as_written,
    peekable_merge,
    phase_changes,
    plain_impls_of_traits,
    polynomial_operators,
    quantities_convert_by_bounds,
    ragged_rows,
    random_draws,
    ray_tracer,
    receivers_are_read_before_arguments,
    result_alias,
    result_and_then,
    result_map,
    results_without_floats,
    returned_unique_borrows,
    reversed_adaptors,
    running_totals,
    scaled_tree,
    scratch_after_sum,
    scratch_in_sum,
    scratch_read_ahead,
    scratch_with_gaps,
    search_tree,
    setters_give_self_back,
    short_circuit_consumers,
    single_precision,
    single_precision_stencil,
    slice_shuffles,
    slices_lend_by_traits,
    slices_of_slices,
    stack_machine,
    staged_iterator,
    stateful_callback,
    stateful_filters,
    stored_ranges_advance,
    structs_hold_unique_borrows,
    sum_with_exits,
    sums_by_bounds,
    sums_scale_by_a_final_counter,
    ties_by_key,
    trait_defaults,
    trait_impls_apart,
    traits_of_slices,
    trees_are_walked_by_a_stack,
    tuple_reused,
    turbofish_reaches_helpers,
    types_from_dead_branches,
    types_from_their_uses,
    unstable_sorts_keep_their_order,
    vec_splicing,
    workspace_struct,
    zip_pulls_as_std_does,
}
