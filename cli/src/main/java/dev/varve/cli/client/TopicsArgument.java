package dev.varve.cli.client;

import dev.varve.node.controller.TopicNames;
import java.util.List;

/** Some topics, or {@code --all}. */
public final class TopicsArgument {

    private TopicsArgument() {}

    /** Returns the names without repeats, or none for all. */
    public static List<String> of(List<String> names, boolean all) {
        if (names.isEmpty() != all) {
            throw new CommandException("name one or more topics, or give --all");
        }
        names.forEach(TopicNames::requireLegal);
        return names.stream().distinct().toList();
    }
}
