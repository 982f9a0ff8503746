import java.io.File;
import java.nio.file.Files;
import org.apache.pdfbox.pdmodel.PDDocument;
import org.apache.pdfbox.pdmodel.interactive.form.PDCheckBox;
import org.bouncycastle.cert.X509CertificateHolder;
import org.bouncycastle.cms.CMSProcessableByteArray;
import org.bouncycastle.cms.CMSSignedData;
import org.bouncycastle.cms.jcajce.JcaSimpleSignerInfoVerifierBuilder;

/** For each file named, prints a line of the fields whose signatures verify and the boxes that are ticked. */
public class CheckSignatures {
    public static void main(String[] paths) throws Exception {
        for (var path : paths) {
            var bytes = Files.readAllBytes(new File(path).toPath());
            try (var document = PDDocument.load(bytes)) {
                for (var field : document.getSignatureFields()) {
                    var signature = field.getSignature();
                    if (signature == null || signature.getSubFilter().equals("ETSI.RFC3161")) continue;
                    var content = new CMSProcessableByteArray(signature.getSignedContent(bytes));
                    var container = new CMSSignedData(content, signature.getContents(bytes));
                    var signer = container.getSignerInfos().getSigners().iterator().next();
                    var own = container.getCertificates().getMatches(null).stream().filter(signer.getSID()::match);
                    X509CertificateHolder certificate = own.findFirst().get();
                    if (signer.verify(new JcaSimpleSignerInfoVerifierBuilder().build(certificate))) {
                        System.out.print(field.getPartialName() + " ");
                    }
                }
                for (var field : document.getDocumentCatalog().getAcroForm(null).getFields()) {
                    if (field instanceof PDCheckBox && ((PDCheckBox) field).isChecked()) {
                        System.out.print(field.getPartialName() + " ");
                    }
                }
                System.out.println();
            }
        }
    }
}
