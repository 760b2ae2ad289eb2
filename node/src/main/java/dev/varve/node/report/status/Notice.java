package dev.varve.node.report.status;

import java.util.List;

/**
 * Something that an operator should know or do, although the cluster is healthy.
 *
 * @param atRisk whether one lost disk would destroy data until it is done
 * @param topics up to 1,000 of those that it is about
 */
public record Notice(String kind, String text, boolean atRisk, List<String> topics) {
    public Notice(String kind, String text) {
        this(kind, text, false, List.of());
    }
}
