"""The rearrangements that need a trace. Each gives None if it finds nothing to change."""

from migrator.rearranging.branch_runs import with_runs_in_branches
from migrator.rearranging.cached_attributes import with_caches_tested
from migrator.rearranging.cached_runs import with_cached_runs_as_functions
from migrator.rearranging.exclusive_tests import with_exclusive_tests_chained
from migrator.rearranging.feed_builders import with_feeds_built_apart
from migrator.rearranging.forwarders import without_forwarders
from migrator.rearranging.helper_copies import with_helpers_copied
from migrator.rearranging.keyed_runs import with_one_run_per_key
from migrator.rearranging.late_rates import with_rates_given_late
from migrator.rearranging.lazy_properties import with_properties_read_early
from migrator.rearranging.plain_runs import with_models_named, with_runs_in_loops
from migrator.rearranging.returned_iterators import with_iterators_returned, with_readers_returned
from migrator.rearranging.two_way_choices import with_choices_as_flags
from migrator.rearranging.unrolling import with_loops_unrolled

# Always made.
IMPROVEMENTS = (with_caches_tested, without_forwarders, with_iterators_returned, with_rates_given_late)
# These spell code out, so they are made only if the program can't be planned without. The mildest is first.
SIMPLIFICATIONS = (
    with_properties_read_early,
    with_cached_runs_as_functions,
    with_feeds_built_apart,
    with_runs_in_loops,
    with_models_named,
    with_exclusive_tests_chained,
    with_runs_in_branches,
    with_choices_as_flags,
    with_one_run_per_key,
    with_readers_returned,
    with_loops_unrolled,
    with_helpers_copied,
)
