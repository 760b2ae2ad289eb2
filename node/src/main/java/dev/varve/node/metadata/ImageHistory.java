package dev.varve.node.metadata;

import dev.varve.proto.journal.JournalEvent;
import dev.varve.proto.journal.JournalWrite;
import dev.varve.proto.journal.Serialized;
import dev.varve.proto.metadata.MetadataEvent;
import java.io.NotSerializableException;
import java.util.ArrayList;
import java.util.List;
import org.pcollections.PVector;
import org.pcollections.TreePVector;

/**
 * A metadata image, with the committed writes that produced it, so that they can be passed to a peer. Immutable.
 *
 * @param sequenceNr the sequence number of the last event
 * @param writes from the last snapshot on, which bounds them as it bounds the journal
 */
record ImageHistory(MetadataImage image, long sequenceNr, PVector<JournalWrite> writes) {
    static final ImageHistory EMPTY = new ImageHistory(MetadataImage.EMPTY, 0, TreePVector.empty());

    ImageVersion version() {
        return new ImageVersion(image.issued().era(), sequenceNr);
    }

    /** Takes the next write, or a later snapshot. One that it already has changes nothing. */
    ImageHistory plus(JournalWrite write) throws NotSerializableException {
        if (!follows(write, sequenceNr)) {
            return this;
        }
        MetadataImage next = image;
        PVector<JournalWrite> kept = writes;
        long last = sequenceNr;
        for (JournalEvent stored : write.getEventsList()) {
            Serialized payload = stored.getPayload();
            MetadataEvent event =
                    MetadataEventSerializer.parse(payload.getSerializerId(), payload.getManifest(), payload.getBytes());
            next = next.apply(event);
            kept = event.hasSnapshotBegin() ? TreePVector.empty() : kept;
            last = stored.getSequenceNr();
        }
        return new ImageHistory(next, last, kept.plus(write));
    }

    /** The writes that bring an earlier image of this era forward, up to the first that passes {@code maxBytes}. */
    List<JournalWrite> writesAfter(ImageVersion earlier, int maxBytes) {
        List<JournalWrite> found = new ArrayList<>();
        long bytes = 0;
        for (JournalWrite write : writes) {
            if (earlier.era() == version().era() && follows(write, earlier.sequenceNr()) && bytes < maxBytes) {
                found.add(write);
                bytes += write.getSerializedSize();
            }
        }
        return found;
    }

    private static boolean follows(JournalWrite write, long sequenceNr) {
        return write.getEventsCount() > 0 && write.getEvents(0).getSequenceNr() > sequenceNr;
    }
}
