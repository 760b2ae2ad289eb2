package dev.varve.storage.segment;

import java.util.List;

/**
 * What is wrong with a segment. If there are no holes, only its indexes are damaged.
 *
 * @param unread whether recovery met the holes, so that the producer table lacks their batches
 */
public record SegmentCorruption(String problem, List<Hole> holes, boolean unread) {}
