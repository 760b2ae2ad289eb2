package dev.varve.storage.retention;

import dev.varve.storage.segment.SegmentMetadata;

/**
 * The groups of {@code retention.groups} stand inside a segment. The records below their offset go once the segment has
 * expired, so that a group which stops does not keep what it has read.
 */
public record ConsumedPart(SegmentMetadata segment, long offset, long dueMs) {}
