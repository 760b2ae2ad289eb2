package dev.varve.replication.journal;

import java.util.concurrent.CompletableFuture;
import org.apache.pekko.actor.AbstractExtensionId;
import org.apache.pekko.actor.ClassicActorSystemProvider;
import org.apache.pekko.actor.ExtendedActorSystem;

/** Tells an actor system's {@link JournalPlugin}, which Pekko makes by reflection, what journal to use. */
public final class JournalBinding implements org.apache.pekko.actor.Extension {
    private static final AbstractExtensionId<JournalBinding> ID = new AbstractExtensionId<>() {
        @Override
        public JournalBinding createExtension(ExtendedActorSystem system) {
            return new JournalBinding();
        }
    };

    private final CompletableFuture<Journal> journal = new CompletableFuture<>();

    private JournalBinding() {}

    public static void bind(ClassicActorSystemProvider system, Journal journal) {
        ID.get(system).journal.complete(journal);
    }

    static CompletableFuture<Journal> journalOf(ClassicActorSystemProvider system) {
        return ID.get(system).journal;
    }
}
