/// How many inputs a test of damaged input tries. `GRAPH_TEST_FUZZ=100` makes that a hundred times as many.
pub fn rounds(usual: u64) -> u64 {
    usual * std::env::var("GRAPH_TEST_FUZZ").map_or(1, |factor| factor.parse().unwrap())
}
