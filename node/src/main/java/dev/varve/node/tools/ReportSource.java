package dev.varve.node.tools;

/** Where the facts come from. */
public enum ReportSource {
    CLUSTER,
    VARVE_DIRECTORY,
    KAFKA_DIRECTORY
}
