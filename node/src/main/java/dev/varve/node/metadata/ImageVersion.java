package dev.varve.node.metadata;

/** Orders metadata images. A forced election starts a new era, which may reuse sequence numbers. */
record ImageVersion(int era, long sequenceNr) {
    boolean isBefore(ImageVersion other) {
        return era != other.era ? era < other.era : sequenceNr < other.sequenceNr;
    }
}
