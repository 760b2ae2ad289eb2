package dev.varve.node.report.retention;

/** Where the facts come from. */
public enum ReportSource {
    CLUSTER,
    VARVE_DIRECTORY,
    KAFKA_DIRECTORY
}
