//! TLS with libpq's three levels of checking.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::rows::Fallible;

/// What is checked of the server's certificate. Each level includes the one before.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Checked {
    #[default]
    Nothing,
    Issuer,
    Name,
}

#[derive(Debug, Default)]
pub(super) struct TlsSetup {
    pub(super) checked: Checked,
    /// `None` for the system's.
    pub(super) roots: Option<PathBuf>,
    pub(super) certificate: Option<PathBuf>,
    pub(super) key: Option<PathBuf>,
}

fn certificates(path: &PathBuf) -> Fallible<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect);
    Ok(read.map_err(|error| format!("cannot read {}: {error}", path.display()))?)
}

impl TlsSetup {
    pub(super) fn connector(&self) -> Fallible<MakeRustlsConnect> {
        #[allow(deprecated, reason = "ring has no post-quantum exchange, but spares users a large C build")]
        let provider = Arc::new(ring::default_provider());
        let verifier = Verifier {
            checked: self.checked,
            named: self.roots.as_ref().map(certificates).transpose()?,
            roots: OnceLock::new(),
            algorithms: provider.signature_verification_algorithms,
        };
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(MakeRustlsConnect::new(match (&self.certificate, &self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => builder
                .with_client_auth_cert(certificates(certificate)?, PrivateKeyDer::from_pem_file(key)?)?,
            _ => return Err("sslcert and sslkey go together".into()),
        }))
    }
}

#[derive(Debug)]
struct Verifier {
    checked: Checked,
    named: Option<Vec<CertificateDer<'static>>>,
    roots: OnceLock<RootCertStore>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        // A self-signed certificate that the URL names is its own issuer.
        if self.checked >= Checked::Issuer && !self.named.iter().flatten().any(|named| named == own) {
            let roots = self.roots.get_or_init(|| {
                let mut roots = RootCertStore::empty();
                roots.add_parsable_certificates(
                    self.named.clone().unwrap_or_else(|| rustls_native_certs::load_native_certs().certs),
                );
                roots
            });
            verify_server_cert_signed_by_trust_anchor(
                &ParsedCertificate::try_from(own)?,
                roots,
                chain,
                now,
                self.algorithms.all,
            )?;
        }
        if self.checked == Checked::Name {
            verify_server_name(&ParsedCertificate::try_from(own)?, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, signer, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        signer: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, signer, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
