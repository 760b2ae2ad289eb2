package dev.varve.storage.segment;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** The files of a segment, each named by the base offset in 20 digits. */
public enum SegmentFile {
    // The log is first, so that an interrupted deletion leaves only files that mean nothing alone.
    LOG(".log"),
    OFFSET_INDEX(".index"),
    TIME_INDEX(".timeindex"),
    TRANSACTION_INDEX(".txnindex"),
    METADATA(".facts");

    private static final int DIGITS = 20;
    private static final Pattern BASE_OFFSET = Pattern.compile("0[0-8][0-9]{18}");

    private final String suffix;

    SegmentFile(String suffix) {
        this.suffix = suffix;
    }

    public String suffix() {
        return suffix;
    }

    public Path in(Path directory, long baseOffset) {
        return in(directory, baseOffset, "");
    }

    /** The name that the file has at some stage of a swap or a removal. */
    Path in(Path directory, long baseOffset, String stage) {
        String digits = Long.toString(baseOffset);
        return directory.resolve("0".repeat(DIGITS - digits.length()) + digits + suffix + stage);
    }

    public Optional<Long> baseOffsetOf(String name) {
        return baseOffsetOf(name, "");
    }

    public Optional<Long> baseOffsetOf(String name, String stage) {
        boolean matches = name.length() == DIGITS + suffix.length() + stage.length()
                && name.endsWith(suffix + stage)
                && BASE_OFFSET.matcher(name).lookingAt();
        return matches ? Optional.of(Long.parseLong(name.substring(0, DIGITS))) : Optional.empty();
    }

    /** The segment that a file of any kind belongs to. */
    public static Optional<Long> segmentOf(String name) {
        return Arrays.stream(values())
                .flatMap(kind -> kind.baseOffsetOf(name).stream())
                .findFirst();
    }

    public List<Long> baseOffsetsAmong(List<String> names) {
        return names.stream().flatMap(name -> baseOffsetOf(name).stream()).toList();
    }
}
