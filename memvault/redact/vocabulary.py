"""The words by which a name, a term or a sentence is told from a password."""

from memvault.text import word_set

# "Password" in other languages. The first kind is plain ASCII; the second is a pattern, as its words are inflected.
FOREIGN_PASSWORDS = word_set(
    """passwort kennwort wachtwoord senha senhas contrasena contrasenya clave mdp losenord passord adgangskode kodeord
    salasana salasanasi haslo heslo geslo lozinka jelszo parola parolasi parole parool sifre sifresi sandi laluan
    matkhau motdepasse zugangscode mima"""
)
ACCENTED_PASSWORDS = (
    r"contraseñas?|lösenord(?:et)?|hasł[oae]m?|jelsz[óa]\w{0,4}|şifre\w{0,5}|parolă|slaptažod\w{1,3}|mật khẩu"
    r"|парол\w{1,3}|лозинка|κωδικός|סיסמ[הת]|كلمة (?:ال)?(?:مرور|سر)|رمز(?: عبور)?|گذرواژه|पासवर्ड|পাসওয়ার্ড|รหัสผ่าน"
    r"|密[码碼]|口令|パスワード|パスフレーズ|暗証番号|비밀 ?번호|비번|암호|패스워드"
)
ACCENTED_TOKENS = (
    r"schlüssel|clé|токен\w{0,2}|ключ\w{0,2}|секрет\w{0,2}|[密秘][钥鑰]|令牌"
    r"|トークン|シークレット|キー|토큰|시크릿|키(?=[는가:\s])"
)
FOREIGN_TOKENS = word_set("jeton chave chiave sleutel klucz anahtar anahtari nyckel geheimnis secreto segredo kunci")

# Words that say "is", before a value.
COPULAS = word_set(
    """is was be are 's it's its now still remains reads being becomes ist lautet war est sera c'est es era será é è e
    är er on to jest je az este adalah ialah là это είναι هي هو است היא है คือ"""
)
# After these words comes what a password is for, and not the password.
PREPOSITIONS = word_set(
    """for of in on at from by via per into under user username account role host server commit id see the a an and or
    than like für von im bei benutzer pour de du dans sur utilisateur para del do da en em usuario usuário di voor van
    dla для от на в пользователя för untuk cho của"""
)

# The last word of a name that describes a secret and doesn't hold it, as in `token_file`.
ABOUT = word_set(
    """id file filename path dir directory folder url uri name type kind count len length min max size limit ttl expiry
    expires expiration expire expired timeout header field env var variable ref reference arn policy prefix suffix
    format endpoint host port user username version label hint error message msg prompt pattern regex method mode
    provider enabled disabled required stdin reset change changed input at algorithm alg algo cipher encoding encoder
    hasher issuer audience scope lifetime duration age interval rotation strength rule title text placeholder
    description help class model store storage manager service source location command cmd helper backend strategy
    scheme domain realm alias fingerprint thumbprint digest checksum sha address addr contract symbol mint usage used
    budget cost price index idx offset color style icon button form page view route template selector test spec status
    state flow callback redirect handler validator validation check attempt rounds iterations bits cache table column
    param parameter property attribute namespace bucket region project tenant engine mount group role email date time
    updated created owner pub public js ts tsx jsx py go rs rb java md json yaml yml toml txt sh html css pem c h cpp
    log lock mismatch invalid short long weak"""
)
# The word before `key` or `token` in the name of something that is no credential.
NOT_CREDENTIALS = word_set(
    """public pub publishable site cache primary foreign sort partition range hash idempotency dedup dedupe routing
    object row lookup storage translation i18n message host project issue page next prev continuation pagination cursor
    sync pad eos bos unk sep cls mask start end stop cancel cancellation design lock fencing verifying verification gpg
    kms ssh s3 redis query context config map index item cluster shard"""
)
# The word before `key` in the name of a credential.
CREDENTIAL_KEYS = word_set(
    """api access secret private priv auth account app application client encryption encrypt decryption signing sign
    master license licence service role shared subscription session deploy admin hmac jwt aes consumer unseal recovery
    root write ingest integration webhook crypto cipher preshared stream server product activation functions"""
)

# Passwords that people choose most often, of those that are one plain word.
COMMON_PASSWORDS = word_set(
    """letmein qwerty qwertyuiop iloveyou sunshine princess dragon monkey football baseball superman batman swordfish
    starwars opensesame asdfgh asdfghjkl azerty qwertz"""
)

# Words of English sentences and labels, which passphrases seldom hold.
FUNCTION_WORDS = word_set(
    """a an the is are was were be been has have had must should can cannot could may will would not no do does did to
    of in on at by for from with without and or but if as it its this that these those you your my our their we i please
    per via non out up off all any each only same too here there again than when where which what yes ok n na de la le
    les el los un una une du des der die das ein ist nicht ihr es est di il het een"""
)

# Words of which the names in programs and settings are made.
PROGRAM_WORDS = (
    FUNCTION_WORDS
    | ABOUT
    | NOT_CREDENTIALS
    | CREDENTIAL_KEYS
    | word_set(
        """password passwd pass passphrase pwd pw token key credential cred authentication authorization bearer basic
        oauth oidc saml sso ldap mfa otp totp csrf xsrf cors tls ssl http https tcp cert certificate signature nonce
        salt string str char byte bytes int integer uint float double long bool boolean number array list vec vector
        buffer buf slice dict set tuple option optional result promise future pointer ptr varchar nvarchar blob bytea
        uuid guid hex binary raw plain plaintext hashed encrypted decrypted encoded decoded wrapped derived signed
        secure insecure new old current previous default custom local global remote internal external temp tmp initial
        final first last prod production staging stage dev development qa sandbox demo sample example dummy fake mock
        stub fixture db database sql mysql postgres postgresql mongo mongodb rabbitmq kafka smtp mail aws gcp azure
        google github gitlab docker kubernetes kube vault keychain keyring keystore registry stripe slack openai
        anthropic npm node data value val item entry record args arg params opts options settings cfg conf ctx req res
        request response body payload self other obj get put post read load fetch create update delete add remove make
        build init parse generate generated random refresh login logout signin signup register confirm confirmation
        verify validate valid missing found failed failure success correct incorrect wrong unknown empty blank none null
        hidden masked stored saved given provided supplied entered typed expected actual candidate match matches
        mandatory needed true false always never auto manual inherit include omit origin strict allow deny ask ignore
        skip skipped deprecated sensitive protected present absent configured rotated revoked unchanged strong forgot
        show hide pair share material handle builder factory identifier keyword literal operator punctuation comment eof
        lexer counter worker job task agent bot web proxy gateway pod main shared base core util lib src pkg bin bcrypt
        scrypt rsa ecdsa eddsa hkdf gcm cbc ctr ecb poly curve der jwk jws jwe spki pkce shadow environment variable
        case based sensitive character digit line level side specific only safe compatible requires flag argument switch
        instead foo bar baz"""
    )
)

# Standard names that hold digits.
TERMS = (
    r"(?:big)?u?int(?:8|16|32|64|128|256)|(?:float|bytes|base|utf|ucs|crc|win|arm|amd|latin|varchar)-?\d{1,2}(?:url)?"
    r"|(?:sha3?|aes|rsa|hs|rs|es|ps|blake2?[bs]?|keccak|ripemd|p)[-_]?(?:128|160|192|224|256|384|512|521|[234]0\d\d)"
    r"|sha-?[123]|md[45]|blake[23][bs]?|(?:ed|x|curve)(?:25519|448)|secp\d{3}[kr]1|prime256v1|x\.?509|pkcs ?#?\d{1,2}"
    r"|argon2(?:id|i|d)?|pbkdf2|x?(?:chacha|salsa)20|poly1305|oauth-?[12]|auth0|fido2|u2f|2fa|bip-?\d\d|erc-?\d{2,4}"
    r"|eip-?\d{2,4}|rfc-?\d{3,4}|iso-?\d{4}|wpa[23]|ipv[46]|ssh2|http[23]|tlsv?1|[ck]\d{1,3}[sk]|i18n|a11y|e2e|ec2|s3"
    r"|b64|[uif](?:8|16|32|64)|web3|sqlite3|python[23]|psycopg2|boto3|log4j|neo4j|1password|o200k|cl100k|uuid[47]|v\d{1,2}"
)
