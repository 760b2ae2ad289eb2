package dev.varve.it.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** The CPU time, memory and open files of processes, read from {@code /proc}. */
record Usage(double cpuSeconds, double jitSeconds, double residentMib, double openFiles) {
    static final Usage NONE = new Usage(0, 0, 0, 0);
    private static final double TICKS_PER_SECOND = 100;

    static Usage of(long pid) throws IOException {
        Path process = Path.of("/proc", Long.toString(pid));
        double jit = 0;
        for (Path thread : list(process.resolve("task"))) {
            try {
                String stat = Files.readString(thread.resolve("stat"));
                jit += stat.contains(" Compiler") ? cpuSeconds(stat) : 0;
            } catch (IOException ended) {
                // A thread may end while the others are read.
            }
        }
        String resident = Files.readAllLines(process.resolve("status")).stream()
                .filter(line -> line.startsWith("VmRSS"))
                .findFirst()
                .orElseThrow(() -> new NoSuchFileException(process.toString()));
        return new Usage(
                cpuSeconds(Files.readString(process.resolve("stat"))),
                jit,
                Long.parseLong(resident.replaceAll("\\D", "")) / 1024.0,
                list(process.resolve("fd")).size());
    }

    Usage plus(Usage other) {
        return new Usage(
                cpuSeconds + other.cpuSeconds,
                jitSeconds + other.jitSeconds,
                residentMib + other.residentMib,
                openFiles + other.openFiles);
    }

    Usage since(Usage before) {
        return new Usage(cpuSeconds - before.cpuSeconds, jitSeconds - before.jitSeconds, residentMib, openFiles);
    }

    double jitPercent() {
        return 100 * jitSeconds / cpuSeconds;
    }

    double cpuSecondsWithoutJit() {
        return cpuSeconds - jitSeconds;
    }

    /** User and system time are the twelfth and thirteenth fields after the name, which may hold spaces. */
    private static double cpuSeconds(String stat) {
        String[] fields = stat.substring(stat.lastIndexOf(')') + 2).split(" ", -1);
        return (Long.parseLong(fields[11]) + Long.parseLong(fields[12])) / TICKS_PER_SECOND;
    }

    private static List<Path> list(Path directory) throws IOException {
        try (Stream<Path> entries = Files.list(directory)) {
            return entries.toList();
        }
    }
}
