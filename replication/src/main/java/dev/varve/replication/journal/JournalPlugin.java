package dev.varve.replication.journal;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.ByteString;
import dev.varve.proto.journal.JournalEvent;
import dev.varve.proto.journal.Serialized;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.pekko.persistence.AtomicWrite;
import org.apache.pekko.persistence.PersistentRepr;
import org.apache.pekko.persistence.journal.japi.AsyncWriteJournal;
import org.apache.pekko.serialization.Serialization;
import org.apache.pekko.serialization.SerializationExtension;
import org.apache.pekko.serialization.Serializer;
import org.apache.pekko.serialization.Serializers;
import scala.concurrent.Future;
import scala.jdk.javaapi.CollectionConverters;
import scala.jdk.javaapi.FutureConverters;

/**
 * Pekko Persistence's view of a {@link Journal}, under the plugin id {@value #ID}. A write that does not
 * go through fails and is never rejected, because a rejection would promise that it is not in the log.
 */
public final class JournalPlugin extends AsyncWriteJournal {
    public static final String ID = "varve.journal";

    private final CompletableFuture<Journal> journal =
            JournalBinding.journalOf(context().system());
    private final Serialization serialization =
            SerializationExtension.get(context().system());

    @Override
    public Future<Iterable<Optional<Exception>>> doAsyncWriteMessages(Iterable<AtomicWrite> writes) {
        CompletableFuture<?> all = completedFuture(null);
        List<Optional<Exception>> accepted = new ArrayList<>();
        for (AtomicWrite write : writes) {
            List<JournalEvent> events = CollectionConverters.asJava(write.payload()).stream()
                    .map(this::encode)
                    .toList();
            all = all.thenCompose(done -> journal).thenCompose(bound -> bound.write(write.persistenceId(), events));
            accepted.add(Optional.empty());
        }
        return FutureConverters.asScala(all.<Iterable<Optional<Exception>>>thenApply(done -> accepted));
    }

    @Override
    public Future<Void> doAsyncDeleteMessagesTo(String persistenceId, long toSequenceNr) {
        return FutureConverters.asScala(journal.thenCompose(bound -> bound.deleteTo(persistenceId, toSequenceNr)));
    }

    @Override
    public Future<Void> doAsyncReplayMessages(
            String persistenceId, long from, long to, long max, Consumer<PersistentRepr> replay) {
        return FutureConverters.asScala(journal.thenCompose(bound -> bound.read(persistenceId, from, to, max))
                .thenAccept(events -> events.forEach(event -> replay.accept(decode(persistenceId, event)))));
    }

    @Override
    public Future<Long> doAsyncReadHighestSequenceNr(String persistenceId, long from) {
        return FutureConverters.asScala(journal.thenCompose(bound -> bound.highestSequenceNr(persistenceId)));
    }

    private JournalEvent encode(PersistentRepr event) {
        JournalEvent.Builder encoded = JournalEvent.newBuilder()
                .setSequenceNr(event.sequenceNr())
                .setWriterId(event.writerUuid())
                .setPayload(serialize(event.payload()))
                .setAdapterManifest(event.manifest())
                .setTimestampMs(System.currentTimeMillis());
        if (event.metadata().isDefined()) {
            encoded.setMetadata(serialize(event.metadata().get()));
        }
        return encoded.build();
    }

    private PersistentRepr decode(String persistenceId, JournalEvent event) {
        PersistentRepr decoded = PersistentRepr.apply(
                        deserialize(event.getPayload()),
                        event.getSequenceNr(),
                        persistenceId,
                        event.getAdapterManifest(),
                        false,
                        null,
                        event.getWriterId())
                .withTimestamp(event.getTimestampMs());
        return event.hasMetadata() ? decoded.withMetadata(deserialize(event.getMetadata())) : decoded;
    }

    private Serialized serialize(Object value) {
        Serializer serializer = serialization.findSerializerFor(value);
        return Serialized.newBuilder()
                .setSerializerId(serializer.identifier())
                .setManifest(Serializers.manifestFor(serializer, value))
                .setBytes(ByteString.copyFrom(serialization.serialize(value).get()))
                .build();
    }

    private Object deserialize(Serialized value) {
        return serialization
                .deserialize(value.getBytes().toByteArray(), value.getSerializerId(), value.getManifest())
                .get();
    }
}
