package dev.varve.cli.group;

import static java.util.Objects.requireNonNull;

import dev.varve.node.util.Text;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.MemberDescription;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.errors.GroupIdNotFoundException;
import org.jspecify.annotations.Nullable;

/** A group of either protocol. Kafka's client describes each kind with a call of its own. */
record GroupDescription(String type, String state, int coordinator, Collection<MemberDescription> members) {
    static GroupDescription of(Admin admin, String group) throws ExecutionException, InterruptedException {
        Optional<GroupDescription> classic = found(admin.describeClassicGroups(List.of(group))
                        .describedGroups()
                        .get(group))
                .map(it -> new GroupDescription(
                        "classic", it.state().toString(), it.coordinator().id(), it.members()));
        if (classic.isPresent()) {
            return classic.get();
        }
        return found(admin.describeConsumerGroups(List.of(group))
                        .describedGroups()
                        .get(group))
                .map(it -> new GroupDescription(
                        it.type().toString().toLowerCase(Locale.ROOT),
                        it.groupState().toString(),
                        it.coordinator().id(),
                        it.members()))
                // The client's own message leaves out the name.
                .orElseThrow(() -> new ExecutionException(
                        new GroupIdNotFoundException("the group " + Text.quote(group) + " does not exist")));
    }

    private static <T> Optional<T> found(@Nullable KafkaFuture<T> described)
            throws ExecutionException, InterruptedException {
        try {
            return Optional.of(requireNonNull(described).get());
        } catch (ExecutionException e) {
            if (e.getCause() instanceof GroupIdNotFoundException) {
                return Optional.empty();
            }
            throw e;
        }
    }
}
