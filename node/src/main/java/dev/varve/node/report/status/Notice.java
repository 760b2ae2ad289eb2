package dev.varve.node.report.status;

/** Something that an operator should know or do, although the cluster is healthy. */
public record Notice(String kind, String text) {}
