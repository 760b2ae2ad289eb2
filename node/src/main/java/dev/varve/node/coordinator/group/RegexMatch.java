package dev.varve.node.coordinator.group;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.supplyAsync;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.util.ClientRegex;
import dev.varve.storage.retention.SaturatingTime;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The topics that one regular expression of a {@link ConsumerGroup} matches. Kafka's ResolvedRegularExpression. */
final class RegexMatch {
    /** Between two matches of one expression. */
    private static final long PAUSE_MS = 1000;

    /** A search takes turns with other groups' work after so many names. */
    private static final int NAMES_PER_TURN = 100;

    final String regex;
    List<String> topics = List.of();
    long heapBytes;

    /** Whether it has been matched at all. */
    boolean known;

    private @Nullable Object matchedTopics;
    private @Nullable Object matchedAcls;
    private long nextMatchMs = Long.MIN_VALUE;

    RegexMatch(String regex) {
        this.regex = regex;
    }

    void setTopics(List<String> matched) {
        topics = matched;
        heapBytes = MemberMetadata.bytesOf(matched.stream());
        known = true;
    }

    /**
     * Matches again in the background, if topics or ACLs have changed. As in Kafka, the ACLs that count are those of the
     * member whose heartbeat finds that out.
     *
     * @param onMatched runs on the shard's thread
     */
    @SuppressWarnings(
            "ReferenceEquality") // Images share what has not changed, and comparing contents would cost as much as
    // matching.
    void refresh(ShardHost host, ConsumerGroup group, Predicate<String> mayDescribe, Consumer<List<String>> onMatched) {
        MetadataImage image = host.image();
        if ((matchedTopics == image.topics() && matchedAcls == image.access()) || host.monotonicMs() < nextMatchMs) {
            return;
        }
        matchedTopics = image.topics();
        matchedAcls = image.access();
        nextMatchMs = SaturatingTime.NEVER;
        Iterator<String> names = image.topics().keySet().iterator();
        host.finish(
                group,
                supplyAsync(() -> ClientRegex.compile(regex), host.background())
                        .thenCompose(pattern -> search(
                                names,
                                name -> pattern.matches(name) && mayDescribe.test(name),
                                new ArrayList<>(),
                                host.background())),
                matched -> {
                    nextMatchMs = host.monotonicMs() + PAUSE_MS;
                    onMatched.accept(matched);
                });
    }

    /** Has the next heartbeat match again. */
    void forget() {
        matchedTopics = null;
    }

    private static CompletableFuture<List<String>> search(
            Iterator<String> names, Predicate<String> wanted, List<String> found, Executor background) {
        for (int left = NAMES_PER_TURN; left > 0 && names.hasNext(); left--) {
            Optional.of(names.next()).filter(wanted).ifPresent(found::add);
        }
        return names.hasNext()
                ? completedFuture(found).thenComposeAsync(soFar -> search(names, wanted, soFar, background), background)
                : completedFuture(List.copyOf(found));
    }
}
