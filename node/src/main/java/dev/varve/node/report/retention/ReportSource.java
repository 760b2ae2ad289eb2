package dev.varve.node.report.retention;

/** Where a {@link PartitionReport} was read from. */
public enum ReportSource {
    CLUSTER,
    VARVE_DIRECTORY,
    KAFKA_DIRECTORY
}
