package dev.varve.node.coordinator.group;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.console.GroupListing;
import dev.varve.proto.console.GroupsRequest;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class GroupListingsTest {
    @Test
    void aListingIsTruncatedIfOneShardsIsEvenThoughAllThatItGaveFits() {
        GroupListing full = GroupListings.merge(List.of(shardOf(GroupListings.MAX_ENTRIES), shardOf(0)));
        GroupListing cut = GroupListings.merge(List.of(shardOf(GroupListings.MAX_ENTRIES + 1), shardOf(0)));

        assertThat(cut.getGroupsCount()).isEqualTo(full.getGroupsCount());
        assertThat(full.getTruncated()).isFalse();
        assertThat(cut.getTruncated()).isTrue();
    }

    private static GroupListing shardOf(int groups) {
        return GroupListings.listingOf(
                IntStream.range(0, groups)
                        .mapToObj(index -> new Group("g" + index))
                        .toList(),
                GroupsRequest.getDefaultInstance(),
                MetadataImage.EMPTY);
    }
}
