"""The options that Spark starts with."""

from collections.abc import Mapping
from urllib.parse import urlsplit

from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.secrets import expand
from northstar_pipeline.model.spark_settings import SparkSettings
from northstar_pipeline.model.tls import is_local

_LOOPBACK = "127.0.0.1"
_DEFAULTS = {
    "spark.app.name": "Northstar",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.parquet.compression.codec": "zstd",
    # A change to one row rewrites its whole file.
    "spark.sql.files.maxRecordsPerFile": "500000",
}
# The translation's meaning, and a table's being whole, rest on these.
_FIXED = {
    "spark.sql.ansi.enabled": "true",
    "spark.sql.caseSensitive": "true",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.timestampType": "TIMESTAMP_LTZ",
    "spark.sql.decimalOperations.allowPrecisionLoss": "false",
    # This rule can part a LIMIT from its ORDER BY. Spark then takes the rows that happen to arrive first.
    "spark.sql.optimizer.excludedRules": "org.apache.spark.sql.catalyst.optimizer.PushProjectionThroughLimitAndOffset",
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.variable.substitute": "false",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.files.ignoreCorruptFiles": "false",
    "spark.sql.files.ignoreMissingFiles": "false",
    "spark.sql.parquet.fieldId.read.enabled": "true",
    "spark.sql.parquet.fieldId.write.enabled": "true",
    "spark.sql.parquet.writeLegacyFormat": "false",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.parquet.datetimeRebaseModeInRead": "CORRECTED",
    "spark.sql.parquet.datetimeRebaseModeInWrite": "CORRECTED",
    # Parquet's dictionaries and Bloom filters tell -0.0 from 0.0, so `x = 0` would skip rows.
    "spark.hadoop.parquet.filter.dictionary.enabled": "false",
    "spark.hadoop.parquet.filter.bloom.enabled": "false",
    "spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version": "1",
}


def spark_options(settings: SparkSettings) -> dict[str, str]:
    own = {
        option: expand(value) if isinstance(value, str) else str(value).lower()
        for option, value in settings.conf.items()
    }
    for option, value in own.items():
        if _FIXED.get(option, value) != value or option.startswith("spark.sql.legacy."):
            raise SettingsError(f"{option} could change what a query gives. Remove it from [spark.conf].")
    master = expand(settings.master)
    is_here = master.startswith("local") or urlsplit(master).hostname in (_LOOPBACK, "localhost")
    addresses = {"spark.driver.host": _LOOPBACK, "spark.driver.bindAddress": _LOOPBACK} if is_here else {}
    return _DEFAULTS | addresses | own | _FIXED | {"spark.master": master}


def require_encryption(options: Mapping[str, str]) -> None:
    """Refuse to send the keys of `[lake.s3]` to executors, unless they stay on this machine or travel encrypted."""
    on = {option.removeprefix("spark.") for option, value in options.items() if value.lower() == "true"}
    ciphers = {"network.crypto.enabled", "authenticate.enableSaslEncryption"}
    is_encrypted = "ssl.rpc.enabled" in on or ("authenticate" in on and not on.isdisjoint(ciphers))
    bound = options.get("spark.driver.bindAddress")
    if not (is_encrypted or options["spark.master"].startswith("local") or (bound and is_local(bound))):
        raise SettingsError(
            "Spark would send the keys in [lake.s3] to its executors unencrypted, so nothing was sent. "
            'Under [spark.conf], set "spark.authenticate" and "spark.network.crypto.enabled" to true, and '
            '"spark.authenticate.secret" to the cluster\'s secret. '
            "Or remove the keys from [lake.s3], and give each machine its own AWS credentials."
        )
