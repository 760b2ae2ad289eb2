package dev.varve.node.metrics;

import java.util.Comparator;
import java.util.List;
import java.util.OptionalLong;

/** How fast a replica grows, and by how many more bytes before retention stops it, which may be infinite. */
record DiskGrowthEstimate(double bytesPerSecond, double bytesToCome) {
    private double secondsLeft() {
        return bytesToCome / bytesPerSecond;
    }

    /** The time until these replicas have used the free space. Empty if they all stop growing before that. */
    static OptionalLong msToFill(List<DiskGrowthEstimate> replicas, long freeBytes) {
        List<DiskGrowthEstimate> growing = replicas.stream()
                .filter(each -> each.bytesPerSecond > 0)
                .sorted(Comparator.comparingDouble(DiskGrowthEstimate::secondsLeft))
                .toList();
        double rate =
                growing.stream().mapToDouble(DiskGrowthEstimate::bytesPerSecond).sum();
        double room = (double) freeBytes;
        for (DiskGrowthEstimate nextToStop : growing) {
            if (rate * nextToStop.secondsLeft() >= room) {
                return OptionalLong.of((long) (1000 * room / rate));
            }
            room -= nextToStop.bytesToCome;
            rate -= nextToStop.bytesPerSecond;
        }
        return OptionalLong.empty();
    }
}
