package dev.varve.cli.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.varve.cli.client.CommandException;
import dev.varve.cli.client.IsolationOption;
import dev.varve.cli.output.ExitStatus;
import dev.varve.node.report.retention.OfflineReplica;
import dev.varve.node.report.segment.DumpLine;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Json;
import dev.varve.node.util.Text;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.disk.DamageException;
import dev.varve.storage.inspect.StoredLog;
import dev.varve.storage.segment.BatchScanner;
import dev.varve.storage.segment.IndexFile;
import dev.varve.storage.segment.SegmentFile;
import dev.varve.storage.transaction.AbortedRanges;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code varve dump}: the counterpart of kafka-dump-log.sh. */
@Command(
        name = "dump",
        description = {
            "Prints batch headers and index entries, or records. It only reads, and works on Kafka's files too.",
            "Exits with 3 if it meets damage."
        },
        footer = "%nExample: varve dump varve-data/orders-0 --records --json")
public final class DumpCommand implements Callable<Integer> {
    private static final List<SegmentFile> KINDS =
            List.of(SegmentFile.LOG, SegmentFile.OFFSET_INDEX, SegmentFile.TIME_INDEX, SegmentFile.TRANSACTION_INDEX);

    @Parameters(
            paramLabel = "FILE|DIR",
            description = "A .log, .index, .timeindex or .txnindex file, or a partition directory.")
    private Path path = Path.of("");

    @Option(
            names = "--records",
            description =
                    "Print the records that are known to be committed, as a consumer gets them, and nothing else.")
    private boolean records;

    @Option(
            names = "--include-uncommitted",
            description = "With --records: also those past the replica's commit point, which a failover may discard.")
    private boolean uncommitted;

    @Mixin
    private final IsolationOption isolation = new IsolationOption();

    @Option(names = "--json", description = "Print one JSON object a line.")
    private boolean json;

    private final PrintStream output = new PrintStream(new BufferedOutputStream(System.out, 64 << 10), false, UTF_8);
    private boolean damaged;
    private long linesPrinted;
    private boolean pipeClosed;

    @Override
    public Integer call() throws IOException {
        boolean whole = Files.isDirectory(path.toRealPath());
        String name = String.valueOf(path.getFileName());
        List<SegmentFile> kinds = KINDS.stream()
                .filter(kind -> whole || kind.baseOffsetOf(name).isPresent())
                .toList();
        if (kinds.isEmpty() || (records && !kinds.contains(SegmentFile.LOG))) {
            throw new CommandException(
                    path + (records ? " is not a .log file" : " is not a .log, .index, .timeindex or .txnindex file")
                            + " with the 20 digits of its base offset for a name");
        }
        if (isolation.isReadCommitted() && (!records || uncommitted)) {
            throw new CommandException(
                    "--isolation-level read_committed needs --records, and rules --include-uncommitted out");
        }
        if (whole && !OfflineReplica.isOne(path)) {
            throw InspectTarget.notAPartition(path);
        }
        Path directory = whole ? path : Objects.requireNonNullElse(path.getParent(), Path.of("."));
        Optional<Long> onlySegment = whole ? Optional.empty() : kinds.get(0).baseOffsetOf(name);
        try {
            if (records) {
                dumpRecords(directory, onlySegment);
            } else {
                dumpFiles(directory, onlySegment, kinds);
            }
        } catch (DamageException e) {
            warn(e);
        } finally {
            output.flush();
        }
        return damaged ? ExitStatus.FOUND_PROBLEM : 0;
    }

    private void dumpRecords(Path directory, Optional<Long> onlySegment) throws IOException {
        RecordDump dump = new RecordDump(
                directory,
                onlySegment,
                uncommitted ? Long.MAX_VALUE : commitPoint(directory),
                isolation.isReadCommitted(),
                this::print);
        try {
            dump.run();
        } finally {
            LongSummaryStatistics leftOut = dump.leftOut();
            if (leftOut.getCount() > 0 && isolation.isReadCommitted()) {
                output.flush();
                System.err.printf(
                        "varve: left out %s at offsets %d to %d, which this replica does not know to be stable%n",
                        HumanFormat.count(leftOut.getCount(), "record"), leftOut.getMin(), leftOut.getMax());
            } else if (leftOut.getCount() > 0) {
                output.flush();
                System.err.printf(
                        "varve: left out %s at offsets %d to %d, which this replica does not know to be committed; --include-uncommitted prints them%n",
                        HumanFormat.count(leftOut.getCount(), "record"), leftOut.getMin(), leftOut.getMax());
            }
        }
    }

    /** Call this before reading any record, because a running node may still truncate and replace those above it. */
    private static long commitPoint(Path directory) throws IOException {
        try (OfflineReplica replica = new OfflineReplica(directory)) {
            Optional<Long> known = replica.commitPoint();
            if (known.isEmpty()) {
                System.err.println(
                        "varve: no file here holds a commit point, so every record is taken to be committed");
            }
            return known.orElse(Long.MAX_VALUE);
        }
    }

    private void dumpFiles(Path directory, Optional<Long> onlySegment, List<SegmentFile> kinds) throws IOException {
        try (OfflineReplica replica = new OfflineReplica(directory)) {
            AbortedRanges aborted = replica.log().abortedFrom(onlySegment.orElse(0L));
            for (long base : onlySegment.map(Set::of).orElse(replica.log().baseOffsets())) {
                try {
                    for (SegmentFile kind : kinds) {
                        dumpFile(replica.log(), base, kind, aborted);
                    }
                } catch (NoSuchFileException e) {
                    System.err.println("varve: segment " + base + " has been removed or merged meanwhile");
                }
            }
        }
    }

    private void dumpFile(StoredLog log, long base, SegmentFile kind, AbortedRanges aborted) throws IOException {
        String file = String.valueOf(kind.in(log.path(), base).getFileName());
        if (kind == SegmentFile.TRANSACTION_INDEX && !log.disk().exists(kind.in(log.path(), base))) {
            return; // Only a segment with an ABORT marker has one.
        }
        if (!json) {
            output.println(file);
        }
        if (kind == SegmentFile.TRANSACTION_INDEX) {
            log.aborts(base).forEach(entry -> print(DumpLine.of(file, entry)));
            return;
        }
        if (kind != SegmentFile.LOG) {
            IndexFile index = log.index(base, kind);
            for (int at = 0; at < index.size() && !pipeClosed; at++) {
                print(DumpLine.of(file, kind, index.get(at)));
            }
            return;
        }
        try {
            for (BatchScanner scanner = log.scan(base);
                    scanner.hasBatch() && !pipeClosed && !log.isBeingWritten(base, scanner);
                    scanner.advance()) {
                boolean valid = scanner.checkWhole() == null;
                Batch batch = valid ? scanner.headerOrMarker() : scanner.header();
                print(DumpLine.of(file, scanner.position(), batch, valid, aborted.contains(batch)));
                damaged |= !valid;
            }
        } catch (DamageException e) {
            warn(e);
        }
    }

    private boolean print(DumpLine line) {
        output.writeBytes(json ? Json.line(line) : (line.toText() + "\n").getBytes(UTF_8));
        if (++linesPrinted % 1024 == 0) {
            // System.out swallows a failed write, so only it knows of a closed pipe.
            output.flush();
            pipeClosed = System.out.checkError();
        }
        return !pipeClosed;
    }

    private void warn(DamageException damage) {
        damaged = true;
        output.flush();
        System.err.println("varve: " + Text.oneLine(String.valueOf(damage.getMessage())));
    }
}
