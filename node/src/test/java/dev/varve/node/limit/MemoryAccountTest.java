package dev.varve.node.limit;

import static dev.varve.node.limit.MemoryAccount.Area.DIRECT;
import static dev.varve.node.limit.MemoryAccount.Area.HEAP;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.ServerConfig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/** Holds the default limits against the memory that {@code bin/varve server} gives the JVM. */
class MemoryAccountTest {
    private static final long MIB = 1 << 20;

    private final long heapBytes;
    private final long directBytes;

    MemoryAccountTest() throws IOException {
        Matcher flags = Pattern.compile("-Xmx(\\d+)g -XX:MaxDirectMemorySize=(\\d+)g")
                .matcher(Files.readString(Path.of("../bin/varve")));
        assertThat(flags.find()).as("the server's memory flags").isTrue();
        heapBytes = Long.parseLong(flags.group(1)) << 30;
        directBytes = Long.parseLong(flags.group(2)) << 30;
    }

    private MemoryAccount account(int dataDirectories, int peers, int dataLoops) {
        MemoryLimits limits = new MemoryLimits(heapBytes);
        ServerConfig.Limits defaults = ServerConfig.of(Map.of()).limits();
        return MemoryAccount.of(
                limits,
                new MemoryAccount.NodeShape(
                        defaults.maxRequestBytes(),
                        defaults.maxFetchBytes(),
                        limits.maxConnections(),
                        dataDirectories,
                        peers,
                        dataLoops));
    }

    @Test
    void theDirectLimitsFitTogetherWithThreeNodesOfAnySizeAndWithFiveOfSixteenCores() {
        assertThat(account(4, 2, 16).total(DIRECT)).isLessThan(directBytes);
        assertThat(account(4, 4, 8).total(DIRECT)).isLessThan(directBytes);
    }

    @Test
    void noHeapLimitTakesMoreThanHalfOfTheHeap() {
        assertThat(account(1, 2, 1).entries())
                .filteredOn(entry -> entry.area() == HEAP)
                .isNotEmpty()
                .allSatisfy(entry -> assertThat(entry.bytes()).isLessThanOrEqualTo(heapBytes / 2));
    }

    /** The sum is more than the heap. Whoever adds a limit or raises one makes that worse, and learns of it here. */
    @Test
    void theHeapLimitsAreThreeQuartersAndTwoHalvesOfTheHeapAndTheFetchSessions() {
        assertThat(account(1, 2, 1).total(HEAP)).isEqualTo(heapBytes * 3 / 4 + heapBytes + 200_000 * 256);
    }

    @Test
    void theLogNamesEachLimitAndTheSum() {
        assertThat(account(1, 2, 1).describe(DIRECT, 2048 * MIB))
                .isEqualTo(
                        "its limits on direct memory add up to 528 MiB, and the JVM has 2 GiB: client buffers 256 MiB, "
                                + "leaders' write queues 64 MiB, followers' write queues 64 MiB, peer buffers 144 MiB");
    }
}
