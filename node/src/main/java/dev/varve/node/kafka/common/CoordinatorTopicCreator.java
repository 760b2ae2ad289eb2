package dev.varve.node.kafka.common;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.varve.node.coordinator.CoordinatorTopic;
import dev.varve.node.metadata.TopicImage;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Creates a coordinator's topic on first use, once for all the requests that need it. Thread-safe. */
public final class CoordinatorTopicCreator {
    private static final int TIMEOUT_MS = 5000;

    private final CoordinatorTopic topic;
    private final TopicCommands commands;
    private CompletableFuture<?> creation = completedFuture(null);

    public CoordinatorTopicCreator(CoordinatorTopic topic, TopicCommands commands) {
        this.topic = topic;
        this.commands = commands;
    }

    /** Empty if it does not exist yet. */
    public Optional<TopicImage> find() {
        return commands.cluster().image().topic(topic.name());
    }

    /** Completes when the topic exists, or could not be created now. */
    public synchronized CompletableFuture<?> create() {
        if (creation.isDone() && find().isEmpty()) {
            creation = commands.create(
                    topic.creation(commands.cluster().image().brokers().size()), false, TIMEOUT_MS);
        }
        return creation;
    }
}
