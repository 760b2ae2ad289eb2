package dev.varve.node.security;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.HexFormat;
import javax.security.auth.x500.X500Principal;

/** Wraps an EC key in the smallest X.509 certificate (RFC 5280), for which the JDK has no public API. */
final class SelfSignedCertificate {
    private static final int INTEGER = 0x02;
    private static final int BIT_STRING = 0x03;
    private static final int UTC_TIME = 0x17;
    private static final int GENERALIZED_TIME = 0x18;
    private static final int SEQUENCE = 0x30;
    private static final byte[] ECDSA_WITH_SHA256 = HexFormat.of().parseHex("300a06082a8648ce3d040302");

    private SelfSignedCertificate() {}

    /** It is valid at all times, so that no clock can shut a node out. */
    static Certificate of(KeyPair keys) throws GeneralSecurityException {
        byte[] name = new X500Principal("CN=varve").getEncoded();
        byte[] serialNumber = der(INTEGER, new byte[] {1});
        byte[] validity = der(
                SEQUENCE,
                der(UTC_TIME, "700101000000Z".getBytes(US_ASCII)),
                der(GENERALIZED_TIME, "99991231235959Z".getBytes(US_ASCII)));
        byte[] signed = der(
                SEQUENCE,
                serialNumber,
                ECDSA_WITH_SHA256,
                name,
                validity,
                name,
                keys.getPublic().getEncoded());
        Signature signature = Signature.getInstance("SHA256withECDSA");
        signature.initSign(keys.getPrivate());
        signature.update(signed);
        return parse(der(SEQUENCE, signed, ECDSA_WITH_SHA256, der(BIT_STRING, new byte[] {0}, signature.sign())));
    }

    static Certificate parse(byte[] der) throws CertificateException {
        return CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(der));
    }

    /** A tag, a length below 64 KiB, and the contents. */
    private static byte[] der(int tag, byte[]... contents) {
        int length = 0;
        for (byte[] part : contents) {
            length += part.length;
        }
        ByteArrayOutputStream value = new ByteArrayOutputStream();
        value.write(tag);
        if (length > 0xff) {
            value.write(0x82);
            value.write(length >> 8);
        } else if (length > 0x7f) {
            value.write(0x81);
        }
        value.write(length);
        for (byte[] part : contents) {
            value.writeBytes(part);
        }
        return value.toByteArray();
    }
}
