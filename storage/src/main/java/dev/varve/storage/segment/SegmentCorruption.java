package dev.varve.storage.segment;

import java.util.List;

/**
 * What is wrong with a segment. With no holes it is only the indexes.
 *
 * @param unread whether the log was opened without reading the holes, so that it does not know their producers
 */
public record SegmentCorruption(String problem, List<Hole> holes, boolean unread) {}
