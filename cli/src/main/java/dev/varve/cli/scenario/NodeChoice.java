package dev.varve.cli.scenario;

/** A node's id, or a role that is looked up when the step runs. */
sealed interface NodeChoice {
    record Id(int id) implements NodeChoice {}

    enum Role implements NodeChoice {
        LEADER,
        /** The running follower with the lowest id. */
        FOLLOWER,
        ALL
    }
}
