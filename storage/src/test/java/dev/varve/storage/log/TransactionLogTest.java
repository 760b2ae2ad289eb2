package dev.varve.storage.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.inspect.StoredLog;
import dev.varve.storage.inspect.Verification;
import dev.varve.storage.inspect.VerifyProblem;
import dev.varve.storage.producer.KnownProducer;
import dev.varve.storage.retention.CompactionPolicy;
import dev.varve.storage.retention.SaturatingTime;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.RollReason;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.testing.Batches;
import dev.varve.storage.testing.ReadCommitted;
import dev.varve.storage.transaction.OpenTransaction;
import dev.varve.storage.transaction.TransactionMarker;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.random.RandomGenerator;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What one log knows of transactions: the stable offset, the index of aborts, and both through damage and compaction. */
class TransactionLogTest extends LogFixture {
    private static final CompactionPolicy EAGER = new CompactionPolicy(1000, 0, 0, SaturatingTime.NEVER, 1 << 20);

    private final Map<Long, Integer> sequences = new HashMap<>();

    @Test
    void theStableOffsetIsExclusiveAndIsTheFirstOffsetOfTheOldestOpenTransaction() throws Exception {
        produce(Batches.of("before"));
        write(1, "a=open");
        write(2, "b=committed");
        end(2, true);

        assertThat(stableOffset()).isEqualTo(1);
        assertThat(readCommitted()).containsExactly("before");

        end(1, true);

        assertThat(stableOffset()).isEqualTo(5);
        assertThat(readCommitted()).containsExactly("before", "open", "committed");
    }

    @Test
    void aMarkerMovesTheStableOffsetOnlyOnceItIsCommittedAndATruncationTakesItBack() throws Exception {
        write(1, "a=1");
        end(1, false);

        assertThat(log.transactions().stableOffset(0, 1)).isZero();

        log.truncateTo(1, 0);

        assertThat(log.transactions().open().oldestFirst()).containsExactly(new OpenTransaction(1, (short) 0, 0));
        end(1, true);
        assertThat(readCommitted()).containsExactly("1");
    }

    @Test
    void theStableOffsetIsNeverBelowTheLogStart() throws Exception {
        write(1, "a=1");
        fill(5);

        assertThat(log.transactions().stableOffset(3, 6)).isEqualTo(3);
    }

    @Test
    void anAbortIsIndexedInItsMarkersSegmentAndIsFoundFromAnEarlierOne() throws Exception {
        abortAcrossThreeSegments();

        assertThat(disk.list(PATH))
                .filteredOn(name -> name.endsWith(".txnindex"))
                .containsExactly("00000000000000000004.txnindex");
        assertThat(disk.readAll(file(SegmentFile.TRANSACTION_INDEX, 2)))
                .isEqualTo(ByteBuffer.allocate(34)
                        .putShort((short) 0)
                        .putLong(1)
                        .putLong(0)
                        .putLong(4)
                        .putLong(5)
                        .flip());
        assertThat(readCommitted()).containsExactly("committed");
        assertThat(findings()).isEmpty();
    }

    @Test
    void aDamagedIndexEntryNeverShowsAbortedRecordsAndIsRebuilt() throws Exception {
        for (int position = 0; position < 34; position++) {
            createLog();
            abortAcrossThreeSegments();
            flipBit(file(SegmentFile.TRANSACTION_INDEX, 2), position);

            assertThatThrownBy(this::readCommitted).as("byte %d", position).isInstanceOf(DamageException.class);
            assertThatThrownBy(() -> log.corruption().scrubs().get(2).verify(bytes -> {}))
                    .isInstanceOf(DamageException.class);
            assertThat(findings())
                    .extracting(VerifyProblem::file)
                    .containsExactly(file(SegmentFile.TRANSACTION_INDEX, 2));

            examineAll();
            repairFrom(Map.of());

            assertThat(readCommitted()).containsExactly("committed");
            assertThat(findings()).isEmpty();
        }
    }

    @Test
    void aLostIndexIsRebuiltThoughTheSegmentWithItsFirstRecordIsUnreadable() throws Exception {
        abortAcrossThreeSegments();
        Path index = file(SegmentFile.TRANSACTION_INDEX, 2);
        ByteBuffer before = disk.readAll(index);
        flipBit(file(SegmentFile.LOG, 0), 65);
        disk.delete(index);

        reopen();
        log.corruption().examine(4, corruption -> {}).runHere();
        repairFrom(Map.of());

        assertThat(disk.readAll(index)).isEqualTo(before);
    }

    @Test
    void anOpenTransactionOutlivesItsRecordsAndARestart() throws Exception {
        write(1, "a=deleted");
        seal();
        write(1, "a=kept");
        seal();
        removeBelow(1);

        reopen();

        assertThat(log.transactions().open().firstOffset()).isZero();
        assertThat(readCommitted()).isEmpty();
        end(1, false);
        assertThat(stableOffset()).isEqualTo(3);
        assertThat(readCommitted()).isEmpty();
    }

    @Test
    void noLimitEvictsAProducerWhoseTransactionIsOpen() throws Exception {
        write(1, "a=open");
        produce(Batches.idempotent(2, 0, 0, "idle"));

        log.producers().forgetLongestSilent(2);
        log.producers().forgetSilentSince(Long.MAX_VALUE);

        assertThat(log.producers().describe(log.transactions().open()))
                .extracting(KnownProducer::id, KnownProducer::transactionStart)
                .containsExactly(tuple(1L, 0L));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void noOutcomeIsWorkedOutAcrossAHoleUntilItIsRepaired(boolean commit) throws Exception {
        NavigableMap<Long, ByteBuffer> copy = loseAMarker(commit);

        assertThatThrownBy(() -> log.transactions().aborts(0, 1).below(1)).isInstanceOf(DamageException.class);

        repairFrom(copy);

        assertThat(readCommitted()).isEqualTo(commit ? List.of("in doubt", "after") : List.of("after"));
        assertThat(findings()).isEmpty();
    }

    @Test
    void aSkippedHoleNamesAndAbortsTheTransactionsThatWereOpenAtIt() throws Exception {
        NavigableMap<Long, ByteBuffer> copy = loseAMarker(true);

        assertThat(log.transactions().openAtHoles(0).run()).containsExactly(new OpenTransaction(1, (short) 0, 0));

        SegmentRebuild rebuild = log.corruption().rebuild(0);
        rebuild.giveUp(2, 0, /* belowLogStart= */ false).runHere();
        while (rebuild.wanted().isPresent()) {
            rebuild.fill(copy.get(2L), 3, 0, 0).runHere();
        }
        rebuild.complete().runHere();
        rebuild.install(0);
        reopen();

        assertThat(stableOffset()).isEqualTo(log.endOffset());
        assertThat(readCommitted()).containsExactly("after");
    }

    @Test
    void thePiecesOfASplitSegmentKeepItsAborts() throws Exception {
        write(1, "a=" + "aborted".repeat(20));
        write(1, "a=" + "aborted".repeat(20));
        write(2, "b=committed");
        end(2, true);
        end(1, false);
        seal();

        Split split = new Split(log, 1, 200);
        split.copy();
        split.install().runHere();
        logStart = 1;
        reopen();

        assertThat(log.sealedSegments()).hasSizeGreaterThan(1);
        assertThat(readCommitted()).containsExactly("committed");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void anAbortedValueOrTombstoneNeverReplacesACommittedOne(boolean restart) throws Exception {
        write(1, "a=first", "b=second");
        end(1, true);
        write(2, "a=aborted", "b=");
        seal();
        end(2, false);
        seal();
        if (restart) {
            reopen();
        }

        compact(Long.MAX_VALUE);

        assertThat(readCommitted()).containsExactly("first", "second");
        assertThat(ReadCommitted.of(Batches.readAll(log), List.of()).shown()).containsOnlyKeys(0L, 1L);
    }

    @Test
    void aMarkerGoesInALaterRoundThanItsRecordsAndOnlyBelowWhatEveryReplicaHasCompacted() throws Exception {
        write(1, "a=committed");
        end(1, true);
        write(2, "a=aborted");
        end(2, false);
        seal();
        compact(0);
        nowMs = 5000;

        compact(0);
        assertThat(markers()).isEqualTo(2);

        compact(log.endOffset());
        assertThat(markers()).isZero();
        reopen();
        assertThat(stableOffset()).isEqualTo(4);
        assertThat(readCommitted()).containsExactly("committed");
        assertThat(findings()).isEmpty();
    }

    @Test
    void aReaderReachesTheEndOffsetAfterCompactionHasEmptiedTheLastBatch() throws Exception {
        write(1, "a=aborted");
        end(1, false);
        seal();
        compact(0);
        nowMs = 5000;
        compact(log.endOffset());

        assertThat(markers()).isZero();
        assertThat(Batch.split(Batches.readAll(log)))
                .last()
                .extracting(Batch::endOffset)
                .isEqualTo(2L);
    }

    @Property(tries = 100)
    void afterAPowerCutTheIndexesAgreeWithTheMarkersThatAreLeft(@ForAll("seeds") long seed) throws Exception {
        createLog(seed);
        sequences.clear();
        RandomGenerator random = new SplittableRandom(seed);
        List<String> committed = new ArrayList<>();
        NavigableMap<Long, List<String>> committedBelow = new TreeMap<>(Map.of(0L, List.of()));
        for (int number = 0; number < 40; number++) {
            boolean commit = random.nextBoolean();
            write(1, "k=" + number);
            if (random.nextInt(8) == 0) {
                log.checkpoint().runHere();
            }
            end(1, commit);
            if (commit) {
                committed.add(Integer.toString(number));
            }
            committedBelow.put(log.endOffset(), List.copyOf(committed));
        }

        recoverThroughCrashes(random);

        assertThat(readCommitted())
                .isEqualTo(committedBelow.floorEntry(log.endOffset()).getValue());
    }

    private void abortAcrossThreeSegments() throws Exception {
        sequences.clear();
        write(1, "a=aborted");
        write(2, "b=committed");
        seal();
        end(2, true);
        write(1, "a=aborted too");
        seal();
        end(1, false);
        seal();
    }

    /** Returns the batches as another replica has them. */
    private NavigableMap<Long, ByteBuffer> loseAMarker(boolean commit) throws Exception {
        write(1, "a=in doubt");
        int markerAt = log.segments().get(0).sizeInBytes();
        end(1, commit);
        produce(Batches.of("after"));
        NavigableMap<Long, ByteBuffer> copy = batches();
        flipBit(file(SegmentFile.LOG, 0), markerAt + 65);
        reopen();
        return copy;
    }

    private void write(long producerId, String... records) throws Exception {
        int end = sequences.merge(producerId, records.length, Integer::sum);
        produce(Batches.transactional(producerId, 0, end - records.length, records));
    }

    private void end(long producerId, boolean commit) throws Exception {
        log.appendUnchecked(new TransactionMarker(producerId, (short) 0, commit, 0).toBatch(nowMs), 0, nowMs);
    }

    private void seal() throws IOException {
        log.roll(RollReason.SIZE);
        log.checkpoint().runHere();
    }

    private void compact(long tombstoneSafeOffset) throws IOException {
        for (CleanerJobs pass = new CleanerJobs(
                        log,
                        EAGER,
                        log.gaps().compactedOffset(),
                        stableOffset(),
                        tombstoneSafeOffset,
                        nowMs,
                        bytes -> {});
                !pass.isDone(); ) {
            pass.next().runHere();
        }
    }

    private long stableOffset() {
        return log.transactions().stableOffset(logStart, log.endOffset());
    }

    private int markers() throws IOException {
        return ReadCommitted.of(Batches.readAll(log), List.of()).markers();
    }

    /** One batch to a fetch, so that each needs the right aborts by itself. */
    private List<String> readCommitted() throws IOException {
        List<String> values = new ArrayList<>();
        for (long offset = logStart; offset < stableOffset(); ) {
            FileSlice slice = log.read(offset, stableOffset(), 1).run();
            ReadCommitted.of(
                            slice.copy(),
                            log.transactions().aborts(offset, stableOffset()).below(slice.endOffset()))
                    .shown()
                    .values()
                    .forEach(record -> values.add(UTF_8.decode(record.value()).toString()));
            offset = slice.endOffset();
        }
        return values;
    }

    private List<VerifyProblem> findings() throws IOException {
        try (StoredLog stored = new StoredLog(disk, PATH)) {
            return Verification.of(stored, new Verification.Context(0, false, List::of), done -> {})
                    .findings();
        }
    }
}
