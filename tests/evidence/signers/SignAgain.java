import com.itextpdf.text.Rectangle;
import com.itextpdf.text.pdf.PdfReader;
import com.itextpdf.text.pdf.PdfStamper;
import com.itextpdf.text.pdf.security.BouncyCastleDigest;
import com.itextpdf.text.pdf.security.MakeSignature;
import com.itextpdf.text.pdf.security.PrivateKeySignature;
import java.io.*;
import java.security.*;
import java.security.cert.Certificate;
import java.util.*;
import org.apache.pdfbox.pdmodel.*;
import org.apache.pdfbox.pdmodel.common.PDRectangle;
import org.apache.pdfbox.pdmodel.font.PDType1Font;
import org.apache.pdfbox.pdmodel.interactive.annotation.*;
import org.apache.pdfbox.pdmodel.interactive.digitalsignature.*;
import org.apache.pdfbox.pdmodel.interactive.form.*;
import org.bouncycastle.cert.X509CertificateHolder;
import org.bouncycastle.cms.*;
import org.bouncycastle.cms.jcajce.JcaSimpleSignerInfoGeneratorBuilder;

/**
 * Signs PDFs as another party's program would. The first argument is a PKCS#12 file with an RSA key, and the
 * second its password. Then come fours of: pdfbox or itext; guardian, invisible or visible; input; output.
 */
public class SignAgain {
    static PrivateKey key;
    static Certificate[] chain;

    public static void main(String[] args) throws Exception {
        var store = KeyStore.getInstance(new File(args[0]), args[1].toCharArray());
        var alias = store.aliases().nextElement();
        key = (PrivateKey) store.getKey(alias, args[1].toCharArray());
        chain = store.getCertificateChain(alias);
        for (int i = 2; i < args.length; i += 4) {
            try (var out = new FileOutputStream(args[i + 3])) {
                if (args[i].equals("itext")) withIText(args[i + 1], args[i + 2], out);
                else withPdfBox(args[i + 1], args[i + 2], out);
            }
        }
    }

    static void withIText(String place, String input, OutputStream out) throws Exception {
        var stamper = PdfStamper.createSignature(new PdfReader(input), out, '\0', null, true);
        var look = stamper.getSignatureAppearance();
        if (place.equals("guardian")) look.setVisibleSignature("guardian");
        if (place.equals("visible")) look.setVisibleSignature(new Rectangle(400, 8, 550, 28), 1, null);
        var signature = new PrivateKeySignature(key, "SHA-256", null);
        MakeSignature.signDetached(
            look, new BouncyCastleDigest(), signature, chain, null, null, null, 0, MakeSignature.CryptoStandard.CMS);
    }

    static void withPdfBox(String place, String input, OutputStream out) throws Exception {
        try (var document = PDDocument.load(new File(input)); var options = new SignatureOptions()) {
            var signature = new PDSignature();
            signature.setFilter(PDSignature.FILTER_ADOBE_PPKLITE);
            signature.setSubFilter(PDSignature.SUBFILTER_ADBE_PKCS7_DETACHED);
            signature.setSignDate(Calendar.getInstance());
            if (place.equals("guardian")) {
                var field = document.getDocumentCatalog().getAcroForm(null).getField("guardian");
                field.getCOSObject().setItem("V", signature);
            }
            if (place.equals("visible")) options.setVisualSignature(stamp());
            document.addSignature(signature, options);
            var signing = document.saveIncrementalForExternalSigning(out);
            signing.setSignature(detached(signing.getContent().readAllBytes()));
        }
    }

    /** PDFBox takes a visible signature's box and appearance from a document of its own. */
    static InputStream stamp() throws IOException {
        try (var model = new PDDocument()) {
            model.addPage(new PDPage());
            var form = new PDAcroForm(model);
            model.getDocumentCatalog().setAcroForm(form);
            form.getCOSObject().setDirect(true);
            var field = new PDSignatureField(form);
            form.getFields().add(field);
            var drawing = new PDAppearanceStream(model);
            drawing.setBBox(new PDRectangle(150, 20));
            drawing.setResources(new PDResources());
            try (var content = new PDPageContentStream(model, drawing)) {
                content.beginText();
                content.setFont(PDType1Font.HELVETICA, 10);
                content.newLineAtOffset(2, 6);
                content.showText("Signed by a witness");
                content.endText();
            }
            var appearance = new PDAppearanceDictionary();
            appearance.getCOSObject().setDirect(true);
            appearance.setNormalAppearance(drawing);
            field.getWidgets().get(0).setRectangle(new PDRectangle(400, 8, 150, 20));
            field.getWidgets().get(0).setAppearance(appearance);
            var bytes = new ByteArrayOutputStream();
            model.save(bytes);
            return new ByteArrayInputStream(bytes.toByteArray());
        }
    }

    static byte[] detached(byte[] content) throws Exception {
        var certificate = new X509CertificateHolder(chain[0].getEncoded());
        var generator = new CMSSignedDataGenerator();
        generator.addSignerInfoGenerator(
            new JcaSimpleSignerInfoGeneratorBuilder().build("SHA256withRSA", key, certificate));
        generator.addCertificate(certificate);
        return generator.generate(new CMSProcessableByteArray(content)).getEncoded();
    }
}
