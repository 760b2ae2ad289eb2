package dev.varve.node.metadata;

/** Orders metadata images. A forced election starts a new era, which may reuse sequence numbers. */
public record ImageVersion(int era, long sequenceNr) {
    public boolean isBefore(ImageVersion other) {
        return era != other.era ? era < other.era : sequenceNr < other.sequenceNr;
    }
}
