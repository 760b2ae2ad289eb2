package dev.varve.node.tools;

/** Where the facts come from. */
public enum Source {
    CLUSTER,
    VARVE_DIRECTORY,
    KAFKA_DIRECTORY
}
